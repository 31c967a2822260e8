"""Runs kernels of a bundle on one device, and prints each one's results as a line of hexadecimal.

It is a process of its own, since a simulator starts it and a vendor's compiler may end it.
"""

import argparse
import random
import struct

# support.h has the same sizes.
LANES = 12
WORKGROUPS = 2
RESULT_BYTES = 8 * LANES * WORKGROUPS + 40

BUFFER_BYTES = 12 * 1024
SHARED_BYTES = 12 * 1024


def noise(size_bytes: int) -> bytes:
    """Returns random words, many of which are at an edge of some type's range."""
    source = random.Random(1)
    edges = [0, 0, 1, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0x7C00, 0x7F800000, 0x7FF00000]
    edges += [0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0xFFFFFFFF, 0xFFFF8000, 0xFFFFFF80]
    words = [
        source.choice(edges) if source.random() < 0.35 else source.getrandbits(32)
        for _ in range(size_bytes // 4)
    ]
    return struct.pack(f"<{len(words)}I", *words)


def main() -> None:
    import halyard  # Those who import this file for its sizes do not need the package.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("uri")
    parser.add_argument("bundle")
    # Not every format tells a pointer from a 64-bit integer.
    parser.add_argument("kernels", nargs="+", help="NAME:KINDS, with p or v for each parameter")
    options = parser.parse_args()

    data = noise(2 * BUFFER_BYTES)
    with halyard.open_device(options.uri) as device:
        queue = device.create_queue()
        executable = device.load_executable(options.bundle)
        print("loaded", flush=True)
        out = device.allocate(RESULT_BYTES, memory="host")
        buffers: list[halyard.Buffer] = []
        for name, kinds in (each.split(":") for each in options.kernels):
            kernel = executable.find_kernel(name)
            source = random.Random(name)
            arguments: list[object] = []
            for index, parameter in enumerate(kernel.info().parameters):
                start = source.randrange(0, BUFFER_BYTES, 8)
                if index == len(buffers):
                    buffers.append(device.allocate(BUFFER_BYTES, memory="host"))
                if kinds[index] == "v":
                    arguments.append(data[start : start + parameter.size_bytes])
                else:
                    queue.upload(buffers[index], data[start : start + BUFFER_BYTES])
                    arguments.append(buffers[index])
            arguments[0], arguments[2] = out, None
            results = bytearray(RESULT_BYTES)
            queue.upload(out, results)
            queue.dispatch(
                kernel,
                WORKGROUPS,
                arguments,
                workgroup_size=LANES,
                shared_memory_bytes=SHARED_BYTES,
            )
            queue.download(results, out)
            print("results", results.hex(), flush=True)


if __name__ == "__main__":
    main()
