#include "drivers/vulkan/copy_engines.h"

#include <algorithm>
#include <span>

namespace halyard::vulkan {

VkResult CopyEngines::Engine::Submit(const Symbols& vk, const VkSubmitInfo& info) {
  const driver::MutexLock lock(mutex_);
  return vk.vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE);
}

CopyEngines::Engine* CopyEngines::Borrow(const std::atomic<uint64_t>& completed, uint64_t ticket) {
  const PhysicalDevice& physical = context_.physical();
  const driver::MutexLock lock(mutex_);
  const std::span engines(engines_.data(), physical.copy_queue_count);
  auto engine = std::ranges::find(engines, &completed, &Engine::completed_);
  if (engine == engines.end()) {
    engine = std::ranges::find_if(engines, [](const Engine& each) {
      return each.completed_ == nullptr || *each.completed_ >= each.ticket_;
    });
  }
  if (engine == engines.end()) return nullptr;
  if (engine->completed_ == nullptr) {
    const driver::MutexLock engine_lock(engine->mutex_);
    context_.vk().vkGetDeviceQueue(context_.device(), physical.copy_family,
                                   static_cast<uint32_t>(engine - engines.begin()),
                                   &engine->queue_);
  }
  engine->completed_ = &completed;
  engine->ticket_ = ticket;
  return &*engine;
}

void CopyEngines::WaitUntilIdle() {
  const driver::MutexLock lock(mutex_);
  for (Engine& engine : engines_) {
    const driver::MutexLock engine_lock(engine.mutex_);
    if (engine.queue_ != VK_NULL_HANDLE) context_.vk().vkQueueWaitIdle(engine.queue_);
  }
}

}  // namespace halyard::vulkan
