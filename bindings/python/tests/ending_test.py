"""Closing a device, the interpreter's exit, and forks."""

import os
import signal
import time

import pytest

import halyard

ENDINGS = {
    "held work": """
        gate = halyard.Semaphore()
        queue.fill(device.import_host(bytearray(8), release=print), 0, wait=gate.at(1))
        queue.call(lambda: print(device, gate))
    """,
    "a backlog of calls": """
        for _ in range(2000):
            queue.fill(device.import_host(bytearray(8)), 0)
            queue.call(lambda: time.sleep(0.001))
    """,
    "a call that waits for good": """
        started = threading.Event()
        queue.call(lambda: (started.set(), halyard.Semaphore().wait(1)))
        started.wait()
    """,
    "a call that polls for good": """
        def poll(stop=halyard.Semaphore()):
            while True:
                try:
                    return stop.wait(1, timeout=0.01)
                except TimeoutError:
                    pass
        queue.call(poll)
    """,
    "daemon threads that list and open devices": """
        def repeat(call):
            while True:
                call()
        for call in halyard.list_devices, lambda: halyard.open_device(device.info().uri):
            threading.Thread(target=repeat, args=[call], daemon=True).start()
        time.sleep(0.02)
    """,
    "daemon threads": """
        def spin():
            while True:
                queue.fill(device.allocate(8), 0)
                queue.finish()
        for target in spin, spin, lambda: halyard.Semaphore().wait(1):
            threading.Thread(target=target, daemon=True).start()
        time.sleep(0.02)
    """,
    "daemon threads that run Python inside a call": """
        class Slow:
            def __index__(self):
                time.sleep(0.001)
                return 8
            def read(self):
                time.sleep(0.001)
                return b""
        def repeat(call):
            while True:
                try:
                    call()
                    queue.finish()
                except halyard.InvalidArgumentError:
                    pass
        buffer = device.allocate(8)
        for call in (
            lambda: device.allocate(Slow()),
            lambda: device.load_executable(Slow()),
            lambda: queue.read(buffer, halyard.__file__),
        ):
            threading.Thread(target=repeat, args=[call], daemon=True).start()
        class Lingers:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)  # The threads ask for the GIL while Python finalizes.
        sys.lingers = Lingers()
        time.sleep(0.02)
    """,
    "exports": """
        capsule = device.allocate(8, memory="host").__dlpack__()
        view = memoryview(device.from_dlpack(device.import_host(bytearray(8))))
    """,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_process_exits_cleanly_with(script, ending):
    assert script(ENDINGS[ending]) == ""


def test_a_running_call_ends_before_the_interpreter(script):
    output = script("""
        started = threading.Event()
        queue.call(lambda: (started.set(), time.sleep(0.1), print("whole")))
        started.wait()
    """)
    assert output == "whole\n"


@pytest.mark.parametrize("ending", ["", "del queue, device", "sys.exit()"])
def test_the_exit_finishes_work_that_waits_for_no_missing_signal(script, tmp_path, ending):
    output = script(f"""
        buffer, never = device.allocate(1 << 20), halyard.Semaphore()
        queue.call(lambda: time.sleep(0.1))
        queue.fill(buffer, halyard.u8(7))
        queue.write({str(tmp_path / "out")!r}, buffer)
        queue.call(lambda: print("ran"))
        queue.call(lambda: print("held"), wait=never.at(1))
        {ending}
    """)
    assert output == "ran\n"
    assert (tmp_path / "out").read_bytes() == b"\7" * (1 << 20)


def test_the_exit_follows_a_chain_of_calls_that_pause(script):
    output = script("""
        def step(left):
            try:
                halyard.Semaphore().wait(1, timeout=0.15)
            except TimeoutError:
                queue.call(lambda: step(left - 1) if left else print("whole"))
        queue.call(lambda: step(3))
    """)
    assert output == "whole\n"


def test_a_child_of_multiprocessing_finishes_its_work(script):
    output = script("""
        import multiprocessing
        def work():
            queue = halyard.open_device("cpu").create_queue()
            queue.call(lambda: (time.sleep(0.1), print("ran")))
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
    """)
    assert output == "ran\n"


def test_the_thread_that_drops_a_closed_device_is_the_one_that_releases_it(script):
    # Another thread could be tearing the vendor down while the process exits. On one processor, the
    # thread that closes the device seldom runs on once it has given its result.
    script("""
        def is_watching(thread):
            try:
                fields = open(f"/proc/self/task/{thread}/stat").read().split()
            except OSError:
                return False
            is_exiting = int(fields[8]) & 4  # A thread is listed for a moment after its join.
            return fields[1] == "(halyard-watch)" and not is_exiting
        del queue, device
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        for _ in range(50):
            device = halyard.open_device("cpu")
            queue = device.create_queue()
            device.close()
            del queue, device
            assert not any(map(is_watching, os.listdir("/proc/self/task")))
    """)


def test_the_exit_prints_the_failure_of_an_interrupted_close(script):
    script(
        """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        queue.call(lambda: (time.sleep(0.4), 1 / 0))
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            device.close()
        except KeyboardInterrupt:
            time.sleep(0.5)
        """,
        complaint="ZeroDivisionError",
    )


def test_the_exit_prints_a_failure_that_nothing_has_raised(script):
    script('queue.write("/dev/full", device.allocate(8))', complaint="ResourceExhaustedError")


@pytest.mark.parametrize(
    "work",
    [
        "queue.call(threading.Event().wait)",
        "[queue.dispatch(churn, 1, [word, word, halyard.u32(2**32 - 1)]) for _ in range(100)]",
    ],
)
def test_ctrl_c_ends_an_exit_that_waits(script, work):
    output = script(
        f"""
        import atexit
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        churn = device.load_executable(os.environ["HALYARD_KERNELS"]).find_kernel("churn")
        word = device.allocate(4)
        {work}
        print("flushed")
        atexit.register(signal.setitimer, signal.ITIMER_REAL, 0.1, 0.5)
        """,
        status=-signal.SIGINT,
        complaint="KeyboardInterrupt",
    )
    assert output == "flushed\n"


def test_leaving_a_device_runs_host_steps_and_what_follows_them(tmp_path):
    with halyard.open_device(os.environ["HALYARD_DEVICE"]) as device:
        queue, buffer, ran = device.create_queue(), device.allocate(4), []
        queue.call(lambda: time.sleep(0.05))
        queue.fill(buffer, halyard.u8(7))
        queue.write(tmp_path / "out", buffer)
        queue.call(lambda: ran.append(device.allocate(8).size_bytes))
        queue.call(lambda: ran.append("held"), wait=halyard.Semaphore().at(1))
    assert ((tmp_path / "out").read_bytes(), ran) == (b"\7" * 4, [8])


def test_leaving_a_device_raises_a_failure_that_nothing_has_raised():
    device = halyard.open_device(os.environ["HALYARD_DEVICE"])
    with pytest.raises(halyard.UnknownError, match="ZeroDivisionError"), device:
        device.create_queue().call(lambda: 1 / 0)
    device.close()


def test_finish_all_raises_the_failure_of_a_dropped_device(script):
    output = script("""
        queue.call(lambda: (time.sleep(0.05), 1 / 0))
        del queue, device
        try:
            halyard.finish_all()
        except halyard.UnknownError:
            print("raised")
    """)
    assert output == "raised\n"


def test_a_forked_child_opens_its_own_device_while_the_parent_is_busy(script):
    output = script("""
        buffer, statuses = device.allocate(4096), set()
        for _ in range(30):
            gate = halyard.Semaphore()
            queue.barrier(wait=gate.at(1))
            for i in range(2000):
                queue.call(int) if i == 10 else queue.fill(buffer, 0)
            gate.signal(1)
            if os.fork() == 0:
                own = halyard.open_device("cpu")
                own.create_queue().call(lambda: os._exit(7))
                sys.exit()
            statuses.add(os.waitstatus_to_exitcode(os.wait()[1]))
        print(statuses)
    """)
    assert output == "{7}\n"


def test_a_forked_child_starts_while_the_parent_keeps_calling_back(script):
    output = script("""
        queues, statuses = [queue, device.create_queue()], set()
        for _ in range(100):
            for each in queues * 100:
                each.call(int)
            time.sleep(0)
            if os.fork() == 0:
                os._exit(7)
            statuses.add(os.waitstatus_to_exitcode(os.wait()[1]))
        print(statuses)
    """)
    assert output == "{7}\n"


def test_a_forked_child_leaves_its_parents_with_blocks_alone(script):
    output = script("""
        with device, queue:
            child = os.fork()
        if child:
            print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert output == "0\n"


def test_a_forked_child_is_refused_and_can_exit(script):
    output = script("""
        started, stop = threading.Event(), threading.Event()
        queue.call(lambda: (started.set(), stop.wait()))
        started.wait()
        if os.fork() == 0:
            try:
                queue.finish()
            except halyard.FailedPreconditionError as error:
                sys.exit(7 if "fork" in str(error) else 1)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        stop.set()
        queue.finish()
    """)
    assert output == "7\n"
