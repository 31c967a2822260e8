#ifndef HAL_CORE_SCHEDULING_INTRUSIVE_QUEUE_H_
#define HAL_CORE_SCHEDULING_INTRUSIVE_QUEUE_H_

namespace halyard::internal {

// A list that never allocates, linked through the `T* next` of the items, which it does not own.
template <typename T>
class IntrusiveQueue {
 public:
  bool empty() const { return front_ == nullptr; }
  T* front() const { return front_; }
  T* back() const { return empty() ? nullptr : back_; }

  void push_back(T* item) {
    item->next = nullptr;
    (empty() ? front_ : back_->next) = item;
    back_ = item;
  }

  // Returns null if the queue is empty.
  T* pop_front() {
    T* item = front_;
    if (item != nullptr) front_ = item->next;
    return item;
  }

 private:
  T* front_ = nullptr;
  T* back_ = nullptr;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_INTRUSIVE_QUEUE_H_
