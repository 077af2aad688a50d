#!/usr/bin/env python3
"""Writes the trace of a small data-parallel training job, in the layout of PyTorch's profiler.

The job is simulated, not recorded: a two-layer vision transformer on A100s. Three problems are planted in it:

- The last rank's GPU is a quarter slower, so the others wait for it in every all-reduce.
- `loss.item()` stops the host in the middle of every step until the forward pass has drained.
- Every batch is copied from pageable memory.
"""

from __future__ import annotations

import argparse
import json
import math
import random
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

BASE_TIME_NS = 1_727_743_122_000_000_000
START_NS = 2_400_000_000_000
US = 1000
BATCH, PATCHES, HIDDEN, HEADS, CLASSES, LAYERS = 32, 256, 2048, 16, 1000, 2
TOKENS = BATCH * PATCHES
COMPUTE_STREAM, COMMUNICATION_STREAM = 7, 20
STRAGGLER_SLOWDOWN = 1.25

# Per nanosecond.
FLOPS, DEVICE_BYTES, PAGEABLE_BYTES, LINK_BYTES = 240_000, 1300, 9, 70

Arguments = dict[str, object]
Shape = Sequence[int]

# A rank stops at each collective, says when its kernel starts, and is told when the last rank's does.
Program = Generator[int, int, None]


@dataclass(frozen=True)
class Kernel:
    name: str
    duration: float
    grid: Shape
    threads: int = 128
    registers: int = 32
    shared_memory: int = 0


@dataclass(frozen=True)
class Operator:
    name: str
    shapes: Sequence[Shape]
    kernel: Kernel
    output_bytes: int = 0


def matrix_product(name: str, layout: str, m: int, k: int, n: int) -> Operator:
    kernel_name = f"ampere_bf16_s16816gemm_bf16_128x256_ldg8_f2f_stages_64x3_{layout}"
    grid = [-(-n // 128), -(-m // 256), 1]
    kernel = Kernel(kernel_name, 6 * US + 2 * m * k * n / FLOPS, grid, 256, 234, 147_456)
    return Operator(name, [[m, k], [k, n]], kernel, 2 * m * n)


def streaming(name: str, kernel_name: str, shape: Shape, passes: int) -> Operator:
    """An operator whose time is that of reading or writing a tensor `passes` times."""
    elements = math.prod(shape)
    kernel = Kernel(kernel_name, 2 * US + 2 * elements * passes / DEVICE_BYTES, [-(-elements // 512), 1, 1])
    return Operator(name, [shape], kernel, 2 * elements)


def elementwise(name: str, functor: str, shape: Shape, passes: int) -> Operator:
    types = f"at::native::{functor}<c10::BFloat16>, std::array<char*, {passes}ul>"
    return streaming(name, f"void at::native::vectorized_elementwise_kernel<4, {types} >(int, {types})", shape, passes)


def attention(name: str, kernel_name: str, products: int) -> Operator:
    traits = "Flash_kernel_traits<128, 128, 64, 4, cutlass::bfloat16_t>"
    duration = 3 * products * TOKENS * PATCHES * HIDDEN / FLOPS
    full_name = f"void pytorch_flash::{kernel_name}<{traits}, false>(pytorch_flash::Flash_params)"
    kernel = Kernel(full_name, duration, [PATCHES // 128, BATCH, HEADS], 128, 255, 65_536)
    return Operator(name, [[BATCH, HEADS, PATCHES, HIDDEN // HEADS]] * 3, kernel, 2 * TOKENS * HIDDEN)


@dataclass(frozen=True)
class Node:
    """An operator of the forward pass, and those that compute its gradient."""

    forward: Operator
    gradient_name: str
    backward: Sequence[Operator]
    parameters: int = 0


def linear(rows: int, inputs: int, outputs: int) -> Node:
    backward = [
        matrix_product("aten::mm", "nn", rows, outputs, inputs),
        matrix_product("aten::mm", "nt", outputs, rows, inputs),
    ]
    return Node(
        matrix_product("aten::addmm", "tn", rows, inputs, outputs), "AddmmBackward0", backward, inputs * outputs
    )


def transformer_layer() -> list[Node]:
    narrow, wide = [BATCH, PATCHES, HIDDEN], [BATCH, PATCHES, 4 * HIDDEN]
    norm_kernel = "void at::native::(anonymous namespace)::{}<c10::BFloat16, float>(int, float, c10::BFloat16 const*)"
    norm = Node(
        streaming("aten::native_layer_norm", norm_kernel.format("vectorized_layer_norm_kernel"), narrow, 2),
        "NativeLayerNormBackward0",
        [streaming("aten::native_layer_norm_backward", norm_kernel.format("layer_norm_grad_input_kernel"), narrow, 4)],
    )
    attend = Node(
        attention("aten::_scaled_dot_product_flash_attention", "flash_fwd_kernel", 2),
        "ScaledDotProductFlashAttentionBackward0",
        [attention("aten::_scaled_dot_product_flash_attention_backward", "flash_bwd_kernel", 5)],
    )
    activate = Node(
        elementwise("aten::gelu", "GeluFunctor", wide, 2),
        "GeluBackward0",
        [elementwise("aten::gelu_backward", "GeluBackwardFunctor", wide, 3)],
    )
    add = Node(elementwise("aten::add", "CUDAFunctor_add", narrow, 3), "AddBackward0", [])
    first_half = [norm, linear(TOKENS, HIDDEN, 3 * HIDDEN), attend, linear(TOKENS, HIDDEN, HIDDEN), add]
    return [*first_half, norm, linear(TOKENS, HIDDEN, 4 * HIDDEN), activate, linear(TOKENS, 4 * HIDDEN, HIDDEN), add]


def model() -> list[list[Node]]:
    """The nodes in order, grouped by the bucket in which their gradients are reduced."""
    loss_kernel = "void at::native::(anonymous namespace)::{}<float, long>(float*, float const*, long const*)"
    loss = Node(
        streaming("aten::nll_loss_forward", loss_kernel.format("nll_loss_forward_kernel"), [BATCH, CLASSES], 2),
        "NllLossBackward0",
        [streaming("aten::nll_loss_backward", loss_kernel.format("nll_loss_backward_kernel"), [BATCH, CLASSES], 2)],
    )
    buckets = [transformer_layer() for _ in range(LAYERS)]
    buckets[0].insert(0, linear(TOKENS, 3 * 14 * 14, HIDDEN))
    buckets[-1] += [linear(BATCH, HIDDEN, CLASSES), loss]
    return buckets


class Rank:
    """One process and its GPU. `now` is the host's clock; a stream's clock is when its last work ends."""

    def __init__(self, rank: int, world_size: int, seed: int) -> None:
        self.rank, self.world_size = rank, world_size
        self.pid = 41_000 + 100 * rank
        self.tid = self.pid
        self.device = rank % 8
        self.random = random.Random(seed * 1_000_003 + rank)
        self.slowdown = STRAGGLER_SLOWDOWN if 0 < rank == world_size - 1 else 1.0
        self.now = START_NS + self.vary(300 * US, 0.5)
        self.streams = {COMPUTE_STREAM: 0, COMMUNICATION_STREAM: 0}
        self.events: list[Arguments] = []
        self.external_ids: list[int] = []
        self.last_external_id = self.correlation = self.sequence = self.collectives = 0
        self.buckets = model()
        self.parameters = sum(node.parameters for bucket in self.buckets for node in bucket)
        self.allocated = 12 * self.parameters
        self.tensors: list[tuple[int, int]] = []

    # ---- Events ----

    def vary(self, nanoseconds: float, spread: float = 0.15) -> int:
        # random() alone is promised to give the same numbers in every version of Python.
        return max(1, int(nanoseconds * (1 + spread * (2 * self.random.random() - 1))))

    def emit(self, phase: str, category: str, name: str, ts: int, stream: int | None = None, **more: object) -> None:
        pid, tid = (self.pid, self.tid) if stream is None else (self.device, stream)
        self.events.append({"ph": phase, "cat": category, "name": name, "pid": pid, "tid": tid, "ts": ts / US, **more})

    @contextmanager
    def span(self, category: str, name: str, arguments: Arguments | None = None) -> Iterator[None]:
        self.last_external_id += 1
        self.external_ids.append(self.last_external_id)
        start = self.now
        self.now += self.vary(7 * US)
        yield
        self.now += self.vary(3 * US)
        arguments = {"External id": self.external_ids.pop(), **(arguments or {})}
        self.emit("X", category, name, start, dur=(self.now - start) / US, args=arguments)

    def call(self, name: str, until: int = 0) -> int:
        """A runtime call, which returns no earlier than `until`. Gives its start."""
        self.correlation += 1
        start = self.now
        self.now = max(self.now, until) + self.vary(6 * US)
        arguments = {"External id": self.external_ids[-1], "correlation": self.correlation}
        self.emit("X", "cuda_runtime", name, start, dur=(self.now - start) / US, args=arguments)
        self.now += self.vary(US)
        return start

    def next_start(self, stream: int) -> int:
        """When work that is launched now would start."""
        return max(self.now + self.vary(9 * US), self.streams[stream] + self.vary(1.2 * US))

    def device_work(self, category: str, name: str, stream: int, times: tuple[int, int, int], more: Arguments) -> None:
        """The work of the last call. `times` are that call's start, and the work's start and end."""
        called, start, end = times
        self.streams[stream] = end
        place = {"device": self.device, "context": 1, "stream": stream, "correlation": self.correlation}
        arguments = {"External id": self.external_ids[-1], **place, **more}
        self.emit("X", category, name, start, stream, dur=(end - start) / US, args=arguments)
        self.emit("s", "ac2g", "ac2g", called, id=self.correlation)
        self.emit("f", "ac2g", "ac2g", start, stream, id=self.correlation, bp="e")

    def change_memory(self, address: int, size: int) -> None:
        self.allocated += size
        totals = {"Total Allocated": self.allocated, "Total Reserved": 4 << 30}
        arguments = {"Device Type": 1, "Device Id": self.device, "Addr": address, "Bytes": size, **totals}
        self.emit("i", "cpu_instant_event", "[memory]", self.now, s="t", args=arguments)
        self.now += self.vary(US)

    def allocate(self, size: int) -> None:
        self.tensors.append((0x7F20_0000_0000 + self.allocated, size))
        self.change_memory(*self.tensors[-1])

    def release(self) -> None:
        address, size = self.tensors.pop()
        self.change_memory(address, -size)

    # ---- What the job does ----

    def launch(self, kernel: Kernel, stream: int, start: int, end: int, more: Arguments) -> None:
        arguments = {
            "registers per thread": kernel.registers,
            "shared memory": kernel.shared_memory,
            "grid": kernel.grid,
            "block": [kernel.threads, 1, 1],
            **more,
        }
        self.device_work("kernel", kernel.name, stream, (self.call("cudaLaunchKernel"), start, end), arguments)

    def run(self, operator: Operator, sequence: int | None = None) -> None:
        """Only an operator of the forward pass, which has a sequence number, keeps its output."""
        arguments: Arguments = {"Input Dims": operator.shapes, "Input type": ["c10::BFloat16"] * len(operator.shapes)}
        if sequence is not None:
            arguments["Sequence number"] = sequence
            self.emit("s", "fwdbwd", "fwdbwd", self.now, id=sequence)
        with self.span("cpu_op", operator.name, arguments):
            if sequence is not None:
                self.allocate(operator.output_bytes)
            start = self.next_start(COMPUTE_STREAM)
            end = start + self.vary(operator.kernel.duration * self.slowdown, 0.02)
            self.launch(operator.kernel, COMPUTE_STREAM, start, end, {})
        self.now += self.vary(14 * US)

    def copy_and_wait(self, name: str, size: int) -> None:
        """A copy to or from pageable memory: the call blocks until the stream has got through it."""
        start = self.next_start(COMPUTE_STREAM)
        end = start + self.vary(2 * US + size / PAGEABLE_BYTES, 0.05)
        called = self.call("cudaMemcpyAsync", until=end)
        arguments: Arguments = {"bytes": size, "memory bandwidth (GB/s)": round(size / (end - start), 3)}
        self.device_work("gpu_memcpy", name, COMPUTE_STREAM, (called, start, end), arguments)
        self.call("cudaStreamSynchronize")

    def load_batch(self) -> None:
        shape = [BATCH, 3, 224, 224]
        with self.span("user_annotation", "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"):
            self.now += self.vary(900 * US)
        arguments: Arguments = {"Input Dims": [shape], "Input type": ["float"]}
        with self.span("cpu_op", "aten::to", arguments):
            self.allocate(4 * math.prod(shape))
            with self.span("cpu_op", "aten::copy_", arguments):
                self.copy_and_wait("Memcpy HtoD (Pageable -> Device)", 4 * math.prod(shape))

    def all_reduce(self, elements: int) -> Program:
        self.collectives += 1
        arguments: Arguments = {
            "Collective name": "allreduce",
            "In msg nelems": elements,
            "Out msg nelems": elements,
            "dtype": "BFloat16",
            "Group size": self.world_size,
            "Process Group Name": "0",
            "Process Group Description": "default_pg",
            "Seq": self.collectives,
        }
        name = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
        moved = 2 * elements * 2 * (self.world_size - 1) / self.world_size
        kernel = Kernel(name, 12 * US + moved / LINK_BYTES, [16, 1, 1], 640, 96, 88_416)
        with self.span("cpu_op", "record_param_comms", arguments), self.span("user_annotation", "nccl:all_reduce"):
            self.call("cudaEventRecord")
            self.call("cudaStreamWaitEvent")
            start = max(self.next_start(COMMUNICATION_STREAM), self.streams[COMPUTE_STREAM] + self.vary(3 * US))
            last_start = yield start
            self.launch(kernel, COMMUNICATION_STREAM, start, last_start + self.vary(kernel.duration, 0.002), arguments)

    def backward(self) -> Program:
        self.tid = self.pid + 37  # autograd has a thread of its own
        sequence = self.sequence
        for bucket in reversed(self.buckets):
            for node in reversed(bucket):
                self.emit("f", "fwdbwd", "fwdbwd", self.now, id=sequence, bp="e")
                name = f"autograd::engine::evaluate_function: {node.gradient_name}"
                with self.span("cpu_op", name, {"Sequence number": sequence}):
                    for operator in node.backward:
                        self.run(operator)
                    self.release()
                sequence -= 1
            yield from self.all_reduce(sum(node.parameters for node in bucket))
        self.tid = self.pid
        self.call("cudaStreamWaitEvent")
        self.streams[COMPUTE_STREAM] = max(self.streams.values())

    def optimize(self) -> None:
        functor = "at::native::(anonymous namespace)::FusedAdamMathFunctor<c10::BFloat16, 4>"
        name = f"void at::native::(anonymous namespace)::multi_tensor_apply_kernel<{functor} >({functor}, float)"
        with self.span("user_annotation", "Optimizer.step#AdamW.step"):
            self.run(streaming("aten::_fused_adamw_", name, [self.parameters], 7))
        with self.span("user_annotation", "Optimizer.zero_grad#AdamW.zero_grad"), self.span("cpu_op", "aten::zero_"):
            size = 2 * self.parameters
            start = self.next_start(COMPUTE_STREAM)
            times = (self.call("cudaMemsetAsync"), start, start + self.vary(size / DEVICE_BYTES, 0.02))
            self.device_work("gpu_memset", "Memset (Device)", COMPUTE_STREAM, times, {"bytes": size})

    def step(self) -> Program:
        self.load_batch()
        with self.span("user_annotation", "forward"):
            for node in (node for bucket in self.buckets for node in bucket):
                self.sequence += 1
                self.run(node.forward, self.sequence)
        with self.span("user_annotation", "log_loss"):
            with self.span("cpu_op", "aten::item"), self.span("cpu_op", "aten::_local_scalar_dense"):
                self.copy_and_wait("Memcpy DtoH (Device -> Pageable)", 4)
            self.now += self.vary(1500 * US)
        with self.span("user_annotation", "backward"):
            yield from self.backward()
        self.optimize()
        self.release()

    def train(self, steps: int) -> Program:
        for number in range(1, steps + 1):
            with self.span("user_annotation", f"ProfilerStep#{number}"):
                yield from self.step()
            self.now += self.vary(20 * US)

    # ---- The file ----

    def names(self) -> list[Arguments]:
        processes = {self.pid: "python", self.device: f"GPU {self.device}"}
        threads = {(self.pid, self.pid): "python", (self.pid, self.pid + 37): "pt_autograd_0"}
        threads.update({(self.device, stream): f"stream {stream}" for stream in self.streams})
        named = [("process_name", pid, 0, name) for pid, name in processes.items()]
        named += [("thread_name", pid, tid, name) for (pid, tid), name in threads.items()]
        return [{"ph": "M", "name": kind, "pid": p, "tid": t, "args": {"name": name}} for kind, p, t, name in named]

    def text(self) -> str:
        gpu = {"id": self.device, "name": "NVIDIA A100-SXM4-80GB", "totalGlobalMem": 85_097_971_712, "numSms": 108}
        header = {
            "schemaVersion": 1,
            "deviceProperties": [gpu],
            "distributedInfo": {"backend": "nccl", "rank": self.rank, "world_size": self.world_size},
            "baseTimeNanoseconds": BASE_TIME_NS,
        }
        events = ",\n".join(json.dumps(event, separators=(",", ":")) for event in self.names() + self.events)
        return f'{json.dumps(header)[:-1]}, "traceEvents": [\n{events}\n]}}\n'


def write_job(folder: Path, world_size: int = 2, steps: int = 4, seed: int = 1) -> list[Path]:
    """Runs the ranks in lockstep, from one collective to the next, and writes a file for each."""
    ranks = [Rank(rank, world_size, seed) for rank in range(world_size)]
    programs = [rank.train(steps) for rank in ranks]
    starts = [next(program) for program in programs]
    while starts:
        last_start, starts = max(starts), []
        for program in programs:
            with suppress(StopIteration):
                starts.append(program.send(last_start))
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"rank{rank.rank}.json" for rank in ranks]
    for rank, path in zip(ranks, paths):
        path.write_bytes(rank.text().encode())
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "training")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.ranks < 1 or options.steps < 1:
        parser.error("--ranks and --steps must be at least 1")
    write_job(options.folder, options.ranks, options.steps, options.seed)


if __name__ == "__main__":
    main()
