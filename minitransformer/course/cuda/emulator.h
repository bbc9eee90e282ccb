// CUDA on the CPU, in place of hardware.cuh. Blocks run one at a time, and each thread is a fiber
// that runs until it meets a barrier or a warp-wide instruction. A warp gets as far ahead of the
// others as it can, and the order can be reversed, so a missing barrier shows as a wrong result.
// sanitizer.cpp runs a learner's kernel on it, and tests/gpu runs the library's kernels.
#ifdef __APPLE__
#define _XOPEN_SOURCE 700  // for ucontext.h
#define _DARWIN_C_SOURCE
#endif
#undef _FORTIFY_SOURCE  // it forbids a longjmp to another stack
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include <utility>

#define KERNEL static void
#define DEVICE inline
#define __shared__ static

struct uint4 { unsigned x, y, z, w; };
static struct { unsigned x, y; } threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {
enum Fault { NONE, WARP_DIVERGED, BLOCK_DIVERGED, MISALIGNED, BAD_LAUNCH };
enum State { READY, AT_WARP, AT_BLOCK, DONE };
constexpr int MOST_THREADS = 1024, STACK_BYTES = 1 << 16;

struct Fiber {
  jmp_buf place;
  char* stack;
  State state;
  int turn;
  uint64_t mail[2][6];  // two boxes, since a lane may post again before all have read
};

static Fiber fibers[MOST_THREADS];
static jmp_buf scheduler;
static void (*body)(void**);
static void** arguments;
static Fault fault;

static void wait(State state) {
  Fiber& self = fibers[threadIdx.x];
  self.state = state;
  if (!_setjmp(self.place)) _longjmp(scheduler, 1);
}

static void serve() {
  for (;;) body(arguments), wait(DONE);
}

static __attribute__((noinline)) void resume(unsigned thread) {
  threadIdx.x = thread;
  Fiber& fiber = fibers[thread];
  if (_setjmp(scheduler)) return;
  if (fiber.stack) _longjmp(fiber.place, 1);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = fiber.stack = static_cast<char*>(malloc(STACK_BYTES));
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&context, serve, 0);
  setcontext(&context);
}

static Fault run_block(int threads, bool reverse) {
  int warps = (threads + 31) / 32;
  for (int t = 0; t < threads; t++) fibers[t].turn = 0;
  for (;;) {
    int done = 0;
    for (int w = 0; w < warps; w++) {
      int first = 32 * (reverse ? warps - 1 - w : w);
      int lanes = threads - first < 32 ? threads - first : 32;
      for (int waiting = 32; waiting;) {
        waiting = 0;
        for (int l = 0; l < lanes; l++) {
          int t = first + (reverse ? lanes - 1 - l : l);
          resume(t);
          waiting += fibers[t].state == AT_WARP;
          done += fibers[t].state == DONE;
        }
        if (waiting && waiting != 32) return WARP_DIVERGED;
      }
    }
    if (done) return done == threads ? NONE : BLOCK_DIVERGED;
  }
}

static int launch(void (*kernel)(void**), unsigned x, unsigned y, unsigned threads, void** given,
                  bool reverse) {
  if (!x || !y || y > 65535 || !threads || threads > MOST_THREADS) return BAD_LAUNCH;
  body = kernel, arguments = given, fault = NONE;
  gridDim = {x, y}, blockDim = {threads, 1};
  for (unsigned b = 0; b < x * y && !fault; b++) {
    unsigned block = reverse ? x * y - 1 - b : b;
    blockIdx = {block % x, block / x};
    if (Fault divergence = run_block(threads, reverse)) {
      for (Fiber& fiber : fibers) free(fiber.stack), fiber.stack = nullptr;
      return divergence;
    }
  }
  return fault;
}

// As the driver does: the kernel's own parameter types say how to read each argument.
template <class... Parameters, size_t... I>
void call(void (*kernel)(Parameters...), void** given, std::index_sequence<I...>) {
  kernel(*static_cast<Parameters*>(given[I])...);
}
template <class... Parameters>
void call(void (*kernel)(Parameters...), void** given) {
  call(kernel, given, std::index_sequence_for<Parameters...>());
}

// Every lane posts a value, and can then read any lane's.
template <class Value>
void post(const Value& value) {
  Fiber& self = fibers[threadIdx.x];
  memcpy(self.mail[self.turn ^= 1], &value, sizeof value);
  wait(AT_WARP);
}
template <class Value>
Value posted_by(int lane) {
  Value value;
  memcpy(&value, fibers[threadIdx.x / 32 * 32 + lane].mail[fibers[threadIdx.x].turn], sizeof value);
  return value;
}

static void check_alignment(const void* address, int bytes) {
  if (reinterpret_cast<uintptr_t>(address) % bytes) fault = MISALIGNED;
}

template <class To, class From>
To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}
}  // namespace emulator

#define EXPORT(name)                                                                         \
  extern "C" int run_##name(unsigned x, unsigned y, unsigned threads, void** given, int back) { \
    auto kernel = [](void** arguments) { emulator::call(name, arguments); };                 \
    return emulator::launch(kernel, x, y, threads, given, back);                             \
  }

inline void __syncthreads() { emulator::wait(emulator::AT_BLOCK); }
inline void __syncwarp() { emulator::wait(emulator::AT_WARP); }
inline float __shfl_sync(unsigned, float x, int lane) {
  return emulator::post(x), emulator::posted_by<float>(lane);
}
inline float __shfl_xor_sync(unsigned mask, float x, int flip) {
  return __shfl_sync(mask, x, threadIdx.x % 32 ^ flip);
}
inline unsigned __ballot_sync(unsigned, bool vote) {
  emulator::post(vote);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; lane++) votes |= unsigned(emulator::posted_by<bool>(lane)) << lane;
  return votes;
}
inline void atomicMax(int* address, int x) { *address = x > *address ? x : *address; }
inline int min(int a, int b) { return a < b ? a : b; }
inline float __uint_as_float(unsigned x) { return emulator::same_bits<float>(x); }
inline unsigned __float_as_uint(float x) { return emulator::same_bits<unsigned>(x); }
#define __ffs __builtin_ffs
#define __expf __builtin_expf
#define logf __builtin_logf
#define log1pf __builtin_log1pf
#define expm1f __builtin_expm1f
#define sqrtf __builtin_sqrtf
#define fmaxf __builtin_fmaxf
#define fminf __builtin_fminf
inline float rsqrtf(float x) { return 1 / sqrtf(x); }

// What hardware.cuh says in PTX.

inline uint4 read16(const void* address) {
  uint4 words;
  emulator::check_alignment(address, 16);
  memcpy(&words, address, 16);
  return words;
}
inline void write16(void* address, uint4 words) {
  emulator::check_alignment(address, 16);
  memcpy(address, &words, 16);
}
inline void write4(void* address, unsigned word) {
  emulator::check_alignment(address, 4);
  memcpy(address, &word, 4);
}

#ifndef FLOAT32
#ifdef BFLOAT16
inline unsigned rounded(float x) {  // to nearest, ties to even
  unsigned bits = __float_as_uint(x);
  return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
inline float widened(unsigned bits) { return __uint_as_float(bits << 16); }
#else
inline unsigned rounded(float x) { return emulator::same_bits<uint16_t>(_Float16(x)); }
inline float widened(unsigned bits) { return emulator::same_bits<_Float16>(uint16_t(bits)); }
#endif

inline unsigned pack_pair(float first, float second) {
  return rounded(first) | rounded(second) << 16;
}
inline void unpack_pair(unsigned word, float& first, float& second) {
  first = widened(word & 0xffff), second = widened(word >> 16);
}

namespace emulator {
inline void load_matrices(unsigned (&m)[4], const void* row, bool transposed) {
  check_alignment(row, 16);
  post(read16(row));
  struct Row { uint16_t at[8]; };
  int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  for (int i = 0; i < 4; i++) {
    auto element = [=](int r, int c) -> unsigned {
      return transposed ? posted_by<Row>(8 * i + c).at[r] : posted_by<Row>(8 * i + r).at[c];
    };
    m[i] = element(g, 2 * t) | element(g, 2 * t + 1) << 16;
  }
}
}  // namespace emulator
inline void load_matrices(unsigned (&m)[4], const void* row) {
  emulator::load_matrices(m, row, false);
}
inline void load_matrices_transposed(unsigned (&m)[4], const void* row) {
  emulator::load_matrices(m, row, true);
}

// The layouts are those of CUTLASS's MMA_Traits<SM80_16x8x16_F32F16F16F32_TN>.
inline void multiply_tiles(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  struct Fragments { float a[8], b[4]; } own;
  for (int i = 0; i < 4; i++) unpack_pair(a[i], own.a[2 * i], own.a[2 * i + 1]);
  unpack_pair(b0, own.b[0], own.b[1]), unpack_pair(b1, own.b[2], own.b[3]);
  emulator::post(own);
  for (int e = 0; e < 4; e++) {
    int row = threadIdx.x % 32 / 4 + e / 2 * 8, column = threadIdx.x % 4 * 2 + e % 2;
    for (int t = 0; t < 4; t++) {  // the lanes 4g + t hold k = 2t, 2t + 1, 2t + 8, 2t + 9
      Fragments x = emulator::posted_by<Fragments>(row % 8 * 4 + t);
      Fragments y = emulator::posted_by<Fragments>(column * 4 + t);
      for (int k = 0; k < 4; k++) c[e] += x.a[k % 2 + row / 8 * 2 + k / 2 * 4] * y.b[k];
    }
  }
}
#endif
