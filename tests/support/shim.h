// Just enough of CUDA for g++ to run a kernel's own source on the CPU.
// The threads of a block are real threads that meet at __syncthreads; blocks run one by one.
#include <barrier>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>
#include <vector>

#define __global__
#define __shared__

struct Dim { unsigned x, y; };
static thread_local Dim threadIdx, blockIdx;
static Dim blockDim;
static std::barrier<>* block_barrier;
extern "C" { int histogram[12288]; }  // the 48 kB of dynamic shared memory that every card gives

static void __syncthreads() { block_barrier->arrive_and_wait(); }

template <class T> static T atomicAdd(T* at, T value) {
    return __atomic_fetch_add(at, value, __ATOMIC_RELAXED);
}

// Like cuLaunchKernel, takes a pointer to each argument. Returns 1 if the sizes of the arguments
// differ from the kernel's, and 2 if it wrote past the shared memory that it asked for.
template <class... Args, size_t... I>
static int run(void (*kernel)(Args...), std::index_sequence<I...>, unsigned* shape, void** values,
               unsigned* sizes) {
    if (shape[4] != sizeof...(Args) || ((sizes[I] != sizeof(Args)) || ...)) return 1;
    blockDim = {shape[2], 1};
    std::barrier<> barrier(blockDim.x);
    block_barrier = &barrier;
    memset(histogram, 0x55, sizeof histogram);
    auto work = [&](unsigned thread) {
        threadIdx = {thread, 0};
        for (blockIdx.y = 0; blockIdx.y < shape[1]; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < shape[0]; blockIdx.x++) {
                kernel(*static_cast<Args*>(values[I])...);
                __syncthreads();
            }
    };
    {
        std::vector<std::jthread> others;
        for (unsigned thread = 1; thread < blockDim.x; thread++) others.emplace_back(work, thread);
        work(0);
    }
    for (size_t i = shape[3] / 4; i < 12288; i++)
        if (histogram[i] != 0x55555555) return 2;
    return 0;
}

template <class... Args>
static int run(void (*kernel)(Args...), unsigned* shape, void** values, unsigned* sizes) {
    return run(kernel, std::index_sequence_for<Args...>{}, shape, values, sizes);
}
