"""Threads, signals, forks and the end of the process."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import halyard
from halyard import u32

WAITS = [
    "gate.wait(1)",
    "halyard.wait_all([gate.at(1)])",
    "halyard.wait_any([gate.at(1), gate.at(2)], timeout=1000)",
    "queue.finish()",
    "queue.download(data, buffer)",
    "device.create_queue().download(data, buffer, wait=gate.at(1))",
]


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait_and_changes_nothing(script, wait):
    # The timer's thread needs the GIL, so this also shows that the wait lets go of it.
    output = script(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        gate, buffer, data = halyard.Semaphore(), device.allocate(2), bytearray(b"no")
        queue.upload(buffer, b"ok", wait=gate.at(1))
        try:
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            {wait}
        except KeyboardInterrupt:
            gate.signal(1)
            queue.finish()
            print(data.decode())
        queue.download(data, buffer)
        print(data.decode())
    """)
    assert output == "no\nok\n"


def test_ctrl_c_ends_the_wait_of_close(script):
    output = script("""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stop = threading.Event()
        queue.call(stop.wait)
        try:
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            device.close()
        except KeyboardInterrupt:
            print("interrupted")
        stop.set()
        device.close()
    """)
    assert output == "interrupted\n"


def test_ctrl_c_inside_a_native_function_reaches_the_program(script):
    output = script("""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            queue.native([], lambda _: signal.default_int_handler(signal.SIGINT, None))
            for _ in range(3000):
                time.sleep(0.01)
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert output == "interrupted\n"


def test_ctrl_c_ends_the_wait_of_a_large_upload(script):
    # The kernels would take minutes, and an ordinary exit would wait for them.
    output = script("""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        churn = device.load_executable(os.environ["HALYARD_KERNELS"]).find_kernel("churn")
        buffer = device.allocate(2 << 20)
        for _ in range(100):
            queue.dispatch(churn, 1, [buffer, buffer, halyard.u32(2**32 - 1)])
        try:
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            queue.upload(buffer, bytes(2 << 20))
        except KeyboardInterrupt:
            print("interrupted", flush=True)
            os._exit(0)
    """)
    assert output == "interrupted\n"


def test_finish_does_not_wait_for_what_another_thread_submits_later(queue):
    first, never = halyard.Semaphore(), halyard.Semaphore()
    queue.barrier(wait=first.at(1))
    with ThreadPoolExecutor() as pool:
        started = threading.Event()
        finished = pool.submit(lambda: (started.set(), queue.finish(20)))
        started.wait()
        time.sleep(0.3)
        queue.barrier(wait=never.at(1))
        time.sleep(0.15)
        first.signal(1)
        finished.result()


def test_an_exception_fails_the_queue_with_its_traceback(queue):
    def divide():
        return 1 / 0

    done = halyard.Semaphore()
    queue.call(divide, signal=done.at(1))
    for wait in lambda: done.wait(1), queue.finish:
        with pytest.raises(halyard.UnknownError, match=r"(?s)in divide.*ZeroDivisionError"):
            wait()


def test_a_call_that_waits_for_its_own_queue_is_refused(queue):
    queue.call(queue.finish)
    with pytest.raises(halyard.FailedPreconditionError, match="wait for itself"):
        queue.finish()


def test_a_call_may_close_its_device(device, queue):
    done = halyard.Semaphore()
    queue.call(device.close, signal=done.at(1))
    done.wait(1, timeout=30)
    with pytest.raises(halyard.FailedPreconditionError, match="closed"):
        device.allocate(1)


def test_an_exception_in_a_release_is_reported_and_hides_no_other(device, monkeypatch):
    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda error: reported.append(error.exc_type))
    with pytest.raises(KeyError):
        [device.import_host(bytearray(4), release=lambda: 1 / 0), {}[0]]
    assert reported == [ZeroDivisionError]


def test_an_import_pins_its_memory_and_a_failed_one_is_not_released(device):
    memory, released = bytearray(4), []
    with pytest.raises(ValueError, match="affinity"):
        device.import_host(memory, release=lambda: released.append("failed"), affinity=0)
    buffer = device.import_host(memory, release=lambda: released.append("done"))
    with pytest.raises(BufferError):
        memory.clear()
    del buffer
    memory.clear()
    assert released == ["done"]


def test_a_release_may_close_the_memory_that_was_lent(device):
    memory = bytearray(4)
    device.import_host(memory, release=memory.clear)
    assert len(memory) == 0


def test_a_view_does_not_disturb_a_capture(tmp_path):
    with halyard.open_device(f"cpu?capture={tmp_path}/run.hcap") as device:
        buffer = device.allocate(8, memory="host")
        buffer.view(halyard.f32)
        device.create_queue().finish()


def test_a_finish_that_times_out_says_what_the_work_waits_for(queue):
    gate = halyard.Semaphore(label="gate")
    queue.barrier(wait=gate.at(1))
    with pytest.raises(TimeoutError, match=r'after 30ms .*"gate"'):
        queue.finish(0.03)
    gate.signal(1)


def test_threads_drop_devices_whose_work_calls_back(script):
    output = script("""
        released = []
        def churn():
            for _ in range(25):
                own = halyard.open_device("cpu")
                stream = own.create_queue()
                for _ in range(4):
                    memory = own.import_host(bytearray(1 << 16), release=lambda: released.append(1))
                    stream.fill(memory, halyard.u8(1))
                del own, memory, stream
        threads = [threading.Thread(target=churn) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        print(len(released))
    """)
    assert output == "400\n"


def test_threads_share_a_queue_and_a_recorder(device, queue, program, put, get):
    count, total, calls = program.find_kernel("count"), put(np.uint32([0])), []
    recorder = device.record()

    def work(_):
        for _ in range(100):
            recorder.dispatch(count, 1, [total])
            queue.dispatch(count, 1, [total])
            queue.call(lambda: calls.append(u32(1)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    queue.execute(recorder.finish())
    assert (get(total), len(calls)) == ([800], 400)
