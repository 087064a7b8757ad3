// Feeding the Tensor Cores. One warp copies into rings of shared memory, and the teams multiply.
// HOPPER uses bulk copies and wgmma. Without it, all is as capability 8.0 has it.
namespace cudnn_shim::kernels {

constexpr int kTeams = TEAMS;
constexpr int kWidth = WIDTH;  // the columns of a tile
// The teams of a wide tile need more than their share of the registers. Only whole teams can trade.
constexpr bool kTradesRegisters = HOPPER && kWidth > 64;
constexpr int kMultiplyingThreads = kTeams * kTeamThreads;
constexpr int kThreads = kMultiplyingThreads + (kTradesRegisters ? kTeamThreads : 32);

// A thread's part of its team's 64 rows: two neighbouring columns of every eight, in two rows.
using Sums = float[kWidth / 2];

DEVICE int row_of_sum(int i) {
  return threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + i / 2 % 2 * 8;
}
DEVICE int column_of_sum(int i) { return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2; }

// The compiler is told that it is the same in the whole warp.
DEVICE int own_team() { return __shfl_sync(kWholeWarp, threadIdx.x / kTeamThreads, 0); }

DEVICE unsigned shared_memory() {
  extern __shared__ __align__(128) char memory[];
  return static_cast<unsigned>(__cvta_generic_to_shared(memory));
}

// Whether this thread is of the warp that copies.
DEVICE bool start_copying() {
  if constexpr (kTradesRegisters)
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kTeams == 2 ? 40 : 32));
  return threadIdx.x < kMultiplyingThreads + 32;
}

DEVICE void start_multiplying() {
  if constexpr (kTradesRegisters)
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kTeams == 2 ? 232 : 160));
}

// Each stage is followed by two barriers: one says that it is full, and one that it is free.
template <int kStart, int kStages, int kStageBytes>
class Ring {
 public:
  static constexpr int kStride = kStageBytes + 128;
  static constexpr int kEnd = kStart + kStages * kStride;

  DEVICE explicit Ring(int teams = kTeams) {
    if (threadIdx.x < kStages) {
      const unsigned barriers = shared_memory() + kStart + threadIdx.x * kStride + kStageBytes;
      asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barriers), "r"(HOPPER ? 1 : 32));
      asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barriers + 8), "r"(4 * teams));
      if constexpr (HOPPER) asm volatile("fence.proxy.async;" ::: "memory");
    }
    __syncthreads();
  }

  DEVICE unsigned stage() const { return shared_memory() + kStart + index_ * kStride; }

  DEVICE void await_free() const { await(stage() + kStageBytes + 8, round_ ^ 1); }
  DEVICE void await_full() const { await(stage() + kStageBytes, round_); }

  // At most 32 pieces.
  DEVICE void copy(int offset, const char* from, int bytes, int pieces = 1, int stride = 0,
                   long long from_stride = 0) {
    const int lane = threadIdx.x % 32;
    const unsigned to = stage() + offset;
#if HOPPER
    copied_ += pieces * bytes;
    if (lane < pieces)
      asm volatile(
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, "
          "[%3];" ::"r"(to + lane * stride),
          "l"(from + lane * from_stride), "r"(bytes), "r"(stage() + kStageBytes)
          : "memory");
#else
    for (int piece = 0; piece < pieces; ++piece, from += from_stride) {
      for (int at = lane * kGroupBytes; at < bytes; at += 32 * kGroupBytes)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + piece * stride + at),
                     "l"(from + at)
                     : "memory");
    }
#endif
  }

  // The stage is full when its copies have arrived.
  DEVICE void publish() {
    const unsigned full = stage() + kStageBytes;
#if HOPPER
    if (threadIdx.x % 32 == 0)
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(full), "r"(copied_)
                   : "memory");
    copied_ = 0;
#else
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(full) : "memory");
#endif
    advance();
  }

  DEVICE void release() {
    __syncwarp();
    if (threadIdx.x % 32 == 0)
      asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(
                       stage() + kStageBytes + 8)
                   : "memory");
    advance();
  }

 private:
  DEVICE static void await(unsigned barrier, int round) {
    for (int is_over = 0; is_over == 0;)
      asm volatile(
          "{ .reg .pred over; mbarrier."
#if HOPPER
          "try_wait"
#else
          "test_wait"
#endif
          ".parity.shared.b64 over, [%1], %2; selp.b32 %0, 1, 0, over; }"
          : "=r"(is_over)
          : "r"(barrier), "r"(round)
          : "memory");
    __syncwarp();
  }

  DEVICE void advance() {
    if (++index_ < kStages) return;
    index_ = 0;
    round_ ^= 1;
  }

  int index_ = 0;
  int round_ = 0;
  int copied_ = 0;
};

// An operand in shared memory: planes of 16-byte rows, the high part and the low of each group in
// turn. The sum runs over its lanes, or else over its rows.
template <int kPlaneBytes, bool kSumsRows>
struct Operand {
  static constexpr int kToLow = kPlaneBytes;
  // From one square of eight by eight halves to the next.
  static constexpr int kAcross = kSumsRows ? 2 * kPlaneBytes : 128;
  static constexpr int kAlongSum = kSumsRows ? 128 : 2 * kPlaneBytes;
  static constexpr int kIsTransposed = kSumsRows;

  unsigned address;
};

#if HOPPER

template <class Layout>
DEVICE unsigned long long descriptor_of(Layout operand, int step, int part) {
  constexpr unsigned long long kStrides =
      (Layout::kAlongSum / 16ULL) << 16 | (Layout::kAcross / 16ULL) << 32;
  return kStrides |
         (operand.address / 16 + (2 * step * Layout::kAlongSum + part * Layout::kToLow) / 16);
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define NAMES_32 "%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18"
#define NAMES_64 NAMES_32 ",%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34"
#define NAMES_96 NAMES_64 ",%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50"
#define NAMES_128 NAMES_96 ",%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,%64,%65,%66"
// The descriptors count as outputs, so that they have the same numbers in every width.
#define WGMMA(width, transposed, ...)                                                          \
  if constexpr (kWidth == width && kIsTransposed == transposed)                                \
  asm volatile(                                                                                \
      "{ .reg .pred adds; setp.ne.b32 adds, %2, 0; wgmma.mma_async.sync.aligned.m64n" #width   \
      "k16.f32.f16.f16 {" NAMES_##width "}, %0, %1, adds, 1, 1, " #transposed ", " #transposed \
                                        "; }"                                                  \
      : "+l"(a), "+l"(b), "+r"(adds), __VA_ARGS__)
#define WGMMA_EITHER_WAY(width, ...) \
  WGMMA(width, 0, __VA_ARGS__);      \
  WGMMA(width, 1, __VA_ARGS__)

template <int kIsTransposed>
DEVICE void start_product(float* sums, unsigned long long a, unsigned long long b, int adds) {
  WGMMA_EITHER_WAY(32, SUMS_16(0));
  WGMMA_EITHER_WAY(64, SUMS_16(0), SUMS_16(16));
  WGMMA_EITHER_WAY(96, SUMS_16(0), SUMS_16(16), SUMS_16(32));
  WGMMA_EITHER_WAY(128, SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48));
}

// Tensor Cores cut their sums off instead of rounding them. So the small products come first, each
// call starts from zero, and the caller carries the sum on.
template <int kSteps, class A, class B>
DEVICE void multiply(Sums& sums, A a, B b) {
  constexpr int kWay = A::kIsTransposed;
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    start_product<kWay>(sums, descriptor_of(a, step, 1), descriptor_of(b, step, 0), step);
    start_product<kWay>(sums, descriptor_of(a, step, 0), descriptor_of(b, step, 1), 1);
  }
#pragma unroll
  for (int step = 0; step < kSteps; ++step)
    start_product<kWay>(sums, descriptor_of(a, step, 0), descriptor_of(b, step, 0), 1);
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  // Nothing may read them before the wait.
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

#else

// Each eight lanes of the warp name the rows of one square.
template <class Layout>
DEVICE void load_squares(unsigned (&squares)[4], unsigned address, int to_second, int to_third) {
  const int lane = threadIdx.x % 32;
  address += lane % 8 * kGroupBytes + lane / 8 % 2 * to_second + lane / 16 * to_third;
#define LOAD_SQUARES(way)                                                               \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" way ".shared.b16 {%0,%1,%2,%3}, [%4];"   \
               : "=r"(squares[0]), "=r"(squares[1]), "=r"(squares[2]), "=r"(squares[3]) \
               : "r"(address)                                                           \
               : "memory")
  if constexpr (Layout::kIsTransposed) LOAD_SQUARES(".trans");
  if constexpr (!Layout::kIsTransposed) LOAD_SQUARES("");
}

DEVICE void add_product(float* sums, const unsigned* a, const unsigned* b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

template <int kSteps, class A, class B>
DEVICE void multiply(Sums& sums, A a, B b) {
#pragma unroll
  for (float& sum : sums) sum = 0;
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const unsigned rows =
        a.address + threadIdx.x / 32 % 4 * 2 * A::kAcross + 2 * step * A::kAlongSum;
    unsigned high[4];
    unsigned low[4];
    load_squares<A>(high, rows, A::kAcross, A::kAlongSum);
    load_squares<A>(low, rows + A::kToLow, A::kAcross, A::kAlongSum);
#pragma unroll
    for (int square = 0; square < kWidth / 8; ++square) {
      unsigned both[4];
      load_squares<B>(both, b.address + square * B::kAcross + 2 * step * B::kAlongSum, B::kAlongSum,
                      B::kToLow);
      add_product(sums + 4 * square, low, both);
      add_product(sums + 4 * square, high, both + 2);
      add_product(sums + 4 * square, high, both);
    }
  }
}

#endif

}  // namespace cudnn_shim::kernels
