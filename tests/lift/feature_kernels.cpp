#include "tests/lift/kernels.h"

namespace cudnn_shim::test {

const std::string kPrelude = R"(
using u16 = unsigned short; using u32 = unsigned; using u64 = unsigned long long; using i64 = long long;
constexpr u32 kAll = ~0U;
struct Table { char small; short middle; float scale; u64 words[11]; };
template <class T> __device__ T as(u64 word) { return T(word); }
template <> __device__ float as(u64 word) { return __uint_as_float(word); }
template <> __device__ double as(u64 word) { return __longlong_as_double(word); }
inline __device__ u64 bits(float v) { const u32 w = __float_as_uint(v); return w << 1 > 0xFF000000 ? 1 : w; }
inline __device__ u64 bits(double v) { const u64 w = __double_as_longlong(v); return w << 1 > 0xFFEULL << 52 ? 1 : w; }
template <u32 infinity> __device__ u64 halves(u32 w) {
  // ptxas takes the result of tanh.approx.f16 for positive, and would drop a mask of its sign.
  w ^= threadIdx.y;
  return ((w & 0x7FFF) > infinity ? 1 : w & 0xFFFF) | ((w >> 16 & 0x7FFF) > infinity ? 1 : w >> 16) << 16;
}
#define KERNEL(name, ...) \
  extern "C" __global__ void name(const u64* in, u64* out, char tag, const __grid_constant__ Table table) { \
    const u32 t = threadIdx.x, i = blockIdx.x * blockDim.x + t, lane = t % 32; \
    const u64 A = in[3 * i], B = in[3 * i + 1], C = in[3 * i + 2]; \
    const u32 a = A, b = B, c = C; \
    const float x = as<float>(A), y = as<float>(B), z = as<float>(C); \
    const double X = as<double>(A), Y = as<double>(B), Z = as<double>(C); \
    u64 r = 0, s = 0; \
    { __VA_ARGS__; } \
    out[2 * i] += r; out[2 * i + 1] += s; \
  }
)";

std::string feature_kernels() {
  return R"cuda(
KERNEL(long_sums, r = A + B - C + (u64(a) << 7); s = -A - (B << 4) + i64(int(c)) * 8 - 9 + table.words[0])
KERNEL(carry_chain, u32 w[4];
  asm("add.cc.u32 %0, %4, %5; addc.cc.u32 %1, %5, %6; madc.hi.cc.u32 %2, %4, %6, %5; addc.u32 %3, %6, 0;"
      : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3]) : "r"(a), "r"(b), "r"(c));
  r = w[0] + (u64(w[1]) << 32); s = w[2] + (u64(w[3]) << 32))
KERNEL(borrow_chain, asm("sub.cc.u64 %0, %2, %3; subc.u64 %1, %4, %2;" : "=l"(r), "=l"(s) : "l"(A), "l"(B), "l"(C)))
KERNEL(hints, asm volatile("prefetch.global.L2 [%0]; prefetch.global.L1 [%0+8];" :: "l"(in + t)); r = in[t + 1])
#if __CUDA_ARCH__ >= 900
KERNEL(dependent_launch, asm volatile("griddepcontrol.wait;" ::: "memory"); r = in[t]; asm volatile("griddepcontrol.launch_dependents;"))
#endif
KERNEL(divisions, r = a / (b | 1) + int(c) % int(a >> 3 | 2) + B / 4321; s = A % (C >> b % 64 | 1) + i64(B) / (i64(C) >> 9 | 2))
KERNEL(small_numbers, r = short(a) * char(b) + (signed char)(c >> 16); s = bits(float((signed char)(a >> 8)) + float(u16(b >> 16))))
KERNEL(tables_of_logic, r = (a & b | ~a & c) + u64(a ^ b ^ ~c) + (a | b & ~c) * 3ULL; s = (a & 0xF0F | b & ~0xF0F) + ((a & b & 8) != 0 || c > 9))
KERNEL(scaled_products, r = bits(x * 0.5f * y); s = bits(-fabsf(y) * 4 * z) + bits(x < y ? -z : fabsf(x)))
KERNEL(literals, r = bits(x * 1.1f + 3.3f) + bits(y > 0 ? as<float>(0xFFC12345) : -7.5f); s = bits(X * 0.1 + 1e300) + bits(fmax(Y, 2.0)))
KERNEL(functions_of_floats, r = bits(expf(x)) + bits(sinf(y)); s = bits(logf(z)) + bits(floorf(x)) + bits(fmodf(x, y)))
KERNEL(functions_of_doubles, r = bits(exp(X)) + bits(cos(Y)); s = bits(pow(Y, Z)) + bits(round(X)))
KERNEL(joined_halves, u16 h, g; float f, e;
  asm("cvt.rz.f16.f32 %0, %2; add.rn.f16 %1, %0, %3;" : "=h"(h), "=h"(g) : "f"(x), "h"(u16(b)));
  asm("{ .reg .b16 p, q; mul.rn.f16 p, %2, %3; cvt.f32.f16 %0, p; fma.rn.f16 q, %2, %3, %2; cvt.f32.f16 %1, q; }"
      : "=f"(f), "=f"(e) : "h"(u16(a >> 16)), "h"(u16(c)));
  r = halves<0x7C00>(g) + bits(e); asm("cvt.rn.f16.f32 %0, 0f3E99999A;" : "=h"(h)); s = bits(f) + h)
KERNEL(swizzled_halves, u32 p; u16 h;
  asm("{ .reg .b16 l, u; .reg .b32 w; mov.b32 {l, u}, %2; mov.b32 w, {u, u}; mul.rn.f16x2 %0, w, %3; add.rn.f16 %1, l, u; }" : "=r"(p), "=h"(h) : "r"(a), "r"(b));
  r = halves<0x7C00>(p); s = halves<0x7C00>(h))
KERNEL(merged_halves, u32 p, q;
  asm("{ .reg .b16 h; cvt.rn.f16.f32 h, %1; mov.b32 %0, {h, %2}; }" : "=r"(p) : "f"(x), "h"(u16(b >> 16)));
  asm("{ .reg .b16 h; cvt.rn.f16.f32 h, %1; mov.b32 %0, {%2, h}; }" : "=r"(q) : "f"(table.scale), "h"(u16(c)));
  r = halves<0x7C00>(p); s = halves<0x7C00>(q))
KERNEL(kept_halves, u16 p, q; asm("cvt.rn.f16.f32 %0, %2; cvt.rn.f16.f32 %1, %3;" : "=h"(p), "=h"(q) : "f"(table.scale), "f"(((const float*)table.words)[1]));
  for (u32 k = a % 3; k < 4; ++k) { u16* to = (u16*)&out[2 * i] + k; if (in[k + t] & 1) *to = p; else if (in[k] & 2) *to = q; })
KERNEL(parameters, r = table.words[a % 11] + table.small * tag; s = table.middle + ((const char*)table.words)[b % 88] + gridDim.x)

__constant__ short levels[7] = {3, -1, 4, -1, 5, -9, 2};
__device__ u32 counts[5] = {2, 7, 1, 8, 2};
__device__ u32* counted = counts;
__device__ u64 blank[300];
KERNEL(variables, r = levels[a % 7] + levels[2] + counted[b % 5]; blank[i] = C; s = *(volatile u64*)&blank[i] + blank[299])
KERNEL(stack, u32 v[19]; for (int k = 0; k < 19; ++k) v[k] = b + k; v[a % 19] = c; u32* volatile p = v; r = v[c % 19]; s = p[b % 19])
KERNEL(widths, const char* p = (const char*)(in + 2 * (a % 99)); const uint4 v = *(const uint4*)p;
  r = v.x + v.w + (signed char)p[3] + ((const u16*)p)[1]; s = ((const short*)p)[3]; ((char*)&out[2 * i])[1] = b)
KERNEL(jump_table, switch (a % 8) { case 0: r = B / (C | 1); break; case 1: s = b; case 2: r = c; break; case 3: r = bits(x / y); break;
  case 4: s = in[b % 50]; break; case 5: r = ~A; s = 5; break; case 6: r = in[c % 70]; break; default: s = 1; })
KERNEL(nested_loops, for (u32 j = 0; j < a % 5; ++j) { for (u32 k = j; k < b % 9; ++k) { r = r * 3 + k; if (r % 11 == 5) goto done;
  if (r % 3 == 1) continue; s += in[r % 90]; } } done: s += 1)
KERNEL(many_predicates, bool p[10]; _Pragma("unroll") for (int k = 0; k < 10; ++k) p[k] = in[(i + k * 5) % 500] > A;
  for (u32 j = 0; j < b % 3 + 1; ++j) { _Pragma("unroll") for (int k = 0; k < 10; ++k) if (p[k]) r += in[(r + k) % 500]; })
KERNEL(bits_as_predicates, r = (a & 1 ? b : 7) * (a & 2 ? c : 5) + (a & 4 ? b : 9) * (a & 8 ? c : 3); s = (a & 256 ? b : 1) * (a & 512 ? c : 3) * (a & 1024 ? b : 5))
KERNEL(uniform_loop, u64 u = table.words[1]; for (u32 k = 0; k < (table.words[2] & 7) + 2; ++k) { u = u * 5 + (u >> 9) + blockIdx.x; r += in[u % 64] ^ A; } s = u)

KERNEL(shuffles, r = __shfl_up_sync(kAll, a, 2, 16) + __shfl_down_sync(kAll, b, 5) + __shfl_xor_sync(kAll, c, 9); s = __shfl_sync(kAll, A, b, 8))
KERNEL(votes, r = __ballot_sync(kAll, a & 1) + __any_sync(kAll, b == 1); s = __all_sync(kAll, c != 7) + 2 * __uni_sync(kAll, t > 40) + __ballot_sync(kAll, 1))
KERNEL(matches, int alike; r = __match_any_sync(kAll, A % 3); s = __match_all_sync(kAll, t / 48, &alike); s += alike)
KERNEL(parted_warp, const u32 odd = __ballot_sync(kAll, a & 1);
  if (a & 1) { r = __shfl_sync(odd, b, 31 - __clz(odd)) + __ballot_sync(odd, 1); } else { s = __any_sync(~odd, c % 5 == 0) + in[c % 9]; })
KERNEL(two_places, if (b & 2) { r = __shfl_xor_sync(kAll, a, 3); } else { s = in[a % 60]; s += 3 * __shfl_xor_sync(kAll, u32(s), 3); })
KERNEL(tiles, const u32 mask = 0xFF << lane / 8 * 8; if (lane & 8) r = __shfl_sync(mask, a, 2, 8); s = __ballot_sync(mask, b & 1))
KERNEL(after_slow_path, float v = y; if (c & 1) v = x / y; r = bits(v); s = __shfl_down_sync(kAll, u32(r), 1) + __ballot_sync(kAll, v > 0))
KERNEL(after_exits, if (lane >= 23) return; r = __ballot_sync(0x7FFFFF, 1); s = __shfl_sync(0x7FFFFF, a, b % 23))
KERNEL(warp_loop, u32 left = a % 6; while (__any_sync(kAll, left > 0)) { if (left > 0) r += in[left-- * 7]; s += __popc(__ballot_sync(kAll, left & 1)); })
KERNEL(who_is_active, if (a & 1) r = __activemask() >> lane & 1; __syncthreads(); s = __activemask())
KERNEL(through_shared, __shared__ u32 v[96]; v[t] = a; __syncwarp(); r = v[t ^ 5]; __syncwarp();
  if (b & 1) r += B / (C | 1); v[t] = r; __syncwarp(); s = v[t ^ 17])
KERNEL(barriers, __shared__ char v[97]; extern __shared__ uint4 rest[]; v[t] = a; rest[t] = {a, b, c, t};
  r = __syncthreads_count(b & 1) + 100 * __syncthreads_and(c != 3) + 200 * __syncthreads_or(a == 1); s = v[b % 96] + rest[c % 96].z + rest[95 - t].w)
KERNEL(generic_addresses, __shared__ u64 v[96]; u64 own[2] = {B, C}; v[t] = A; __syncthreads();
  const u64* p = a & 1 ? v + b % 96 : a & 2 ? own + b % 2 : in + b % 99; r = *p)
KERNEL(global_atomics, u64* p = out + 2 * (i - t); atomicAdd(p, A); atomicMax((i64*)p + 1, B); atomicXor((u32*)(p + 2), c);
  atomicInc((u32*)(p + 3), 50); atomicAdd((double*)p + 4, a % 8); atomicAdd((float*)(p + 5), b % 8); atomicAdd((u32*)(p + 6), 1); atomicMin((int*)(p + 7), a);
  if (t >= 8) { r = atomicCAS(p + 2 * t, 0, C); s = atomicExch((u32*)(p + 2 * t + 1), b); } __syncthreads())
KERNEL(shared_atomics, __shared__ u32 v[6]; __shared__ u64 w; __shared__ float f; __shared__ double d; if (t < 6) v[t] = w = f = d = 0; __syncthreads();
  atomicAdd(v + a % 2, 1); atomicMin((int*)v + 2, b); atomicOr(v + 3, c & a); atomicDec(v + 4, 70); atomicAdd(v + 5, c); atomicAdd(&w, B); atomicAdd(&f, a % 9); atomicAdd(&d, b % 9);
  __syncthreads(); r = v[t % 6] + bits(d); s = w + bits(f))
KERNEL(generic_atomics, __shared__ float v[2]; v[t % 2] = 0; __syncthreads(); atomicAdd(a & 1 ? v : (float*)&out[2 * i + 1], 1); __syncthreads(); r = bits(v[0]))
KERNEL(tickets, __shared__ u32 next, seen[96]; next = seen[t] = 0; __syncthreads(); if (a % 3 != 0) seen[atomicAdd(&next, 1)] += 1; __syncthreads(); r = seen[t] + 2 * next)
KERNEL(counting_after_two_places, __shared__ u32 sums[2]; sums[t % 2] = 0; __syncthreads();
  if (a & 1) { __syncwarp(); atomicAdd(sums, b); } else { r = in[b % 9]; __syncwarp(); atomicAdd(sums + 1, 1); r += in[c % 7]; } __syncthreads(); s = sums[t % 2])
KERNEL(shuffle_of_the_active, if (a % 3 != 0) { const u32 here = __activemask(); r = __shfl_sync(here, t / 32 + 1, __ffs(here) - 1); })
KERNEL(spin_lock, __shared__ u32 lock; __shared__ volatile u32 sum; lock = sum = 0; __syncthreads();
  if (lane < 3) { while (atomicCAS(&lock, 0, 1) != 0) continue; sum = sum + a; __threadfence_block(); atomicExch(&lock, 0); } __syncthreads(); r = sum)
KERNEL(handing_over, u64* flag = out + 2 * (i - t); u64 seen = 1;
  if (t == 0) { flag[1] = A; asm volatile("st.release.gpu.u64 [%0], 1;" :: "l"(flag) : "memory"); }
  if (t == 64) { do asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(seen) : "l"(flag) : "memory"); while (seen == 0); r = flag[1]; } __threadfence(); __syncthreads())

__device__ __noinline__ u64 pick(u64 v, u32 k) { u32 parts[7]; for (int j = 0; j < 7; ++j) parts[j] = v >> 5 * j; return v / (parts[k % 7] | 1); }
__device__ __noinline__ u64 pick_twice(u64 v, u32 k, const u64* p) { return k & 1 ? pick(v, k) + *p : pick(pick(v, 3), k) + blockDim.x; }
__device__ __noinline__ u32 sum_of(u32 mask, u32 v) { return v + __shfl_sync(mask, v, __ffs(mask) - 1); }
KERNEL(calls, const u64 own = C; r = pick_twice(A, b, &own); s = pick_twice(B, c, in))
KERNEL(collective_in_call, const u32 odd = __ballot_sync(kAll, a & 1); if (a & 1) r = sum_of(odd, b); s = sum_of(kAll, c))
KERNEL(printing, if (a % 32 == 0) printf("thread ", t); r = b)
KERNEL(heap, if (lane == 0) { volatile u64* p = (u64*)malloc(16); p[1] = A; r = p[1]; free((void*)p); })
__device__ u32 triple(u32 v) { return 3 * v; }
__device__ u32 with_lane(u32 v) { return v ^ threadIdx.x; }
__device__ u32 (*choices[2])(u32) = {triple, with_lane};
KERNEL(pointers_to_functions, r = choices[a % 2](b); u32 (*volatile chosen)(u32) = c & 1 ? triple : with_lane; s = chosen(c))

#if __CUDA_ARCH__ >= 800
KERNEL(reductions, r = __reduce_add_sync(kAll, a) + u64(__reduce_or_sync(kAll, b & c & a)) + __reduce_xor_sync(kAll, c);
  s = __reduce_min_sync(kAll, int(b)) + u64(__reduce_max_sync(kAll, c)) + __reduce_and_sync(kAll, a | 6))
KERNEL(asynchronous_copies, __shared__ uint4 v[192]; const u32 p = __cvta_generic_to_shared(v + t);
  asm volatile("{ .reg .pred q; setp.eq.u32 q, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, q; } cp.async.commit_group;"
               "cp.async.ca.shared.global [%0+1536], [%1], 8; cp.async.commit_group; cp.async.wait_group 1;" :: "r"(p), "l"(in + 2 * i), "r"(a % 3) : "memory");
  r = v[t].w; asm volatile("cp.async.wait_all;" ::: "memory"); s = v[96 + t].y)
#endif
#if __CUDA_ARCH__ >= 750
KERNEL(loaded_matrices, __shared__ uint4 v[96]; v[t] = {a, b, c, t}; __syncthreads(); uint4 m; const u32 p = __cvta_generic_to_shared(v + (t ^ 3));
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w) : "r"(p)); r = m.x + 3ULL * m.w;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(m.x), "=r"(m.y) : "r"(p)); s = m.x + 3ULL * m.y)
#endif
)cuda";
}

std::string modelled_kernels() {
  return R"cuda(
#define PRODUCT(name, what, ...) KERNEL(name, u32 d[8] = {a, b, c, t, a + 1, b + 1, c + 1, t + 1}; \
  asm volatile("mma.sync.aligned." what " " __VA_ARGS__ ";" : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]), "+r"(d[4]), "+r"(d[5]), "+r"(d[6]), "+r"(d[7]) \
               : "r"(u32(A >> 32)), "r"(u32(B >> 32)), "r"(u32(C >> 32)), "r"(a ^ b), "r"(b ^ c), "r"(a ^ c)); for (const u32 word : d) r = r * 31 + word)
#define TWO "{%0, %1}"
#define FOUR "{%0, %1, %2, %3}"
#define EIGHT "{%0, %1, %2, %3, %4, %5, %6, %7}"
#if __CUDA_ARCH__ < 800
PRODUCT(volta_floats, "m8n8k4.row.col.f32.f16.f16.f32", EIGHT ", {%8, %9}, {%10, %11}, " EIGHT)
PRODUCT(volta_halves, "m8n8k4.col.row.f16.f16.f16.f16", FOUR ", {%8, %9}, {%10, %11}, " FOUR)
PRODUCT(volta_mixed, "m8n8k4.row.row.f32.f16.f16.f16", EIGHT ", {%8, %9}, {%10, %11}, {%12, %13, %8, %10}")
#endif
#if __CUDA_ARCH__ >= 750
PRODUCT(turing_floats, "m16n8k8.row.col.f32.f16.f16.f32", FOUR ", {%8, %9}, {%10}, " FOUR)
PRODUCT(turing_bytes, "m8n8k16.row.col.satfinite.s32.s8.u8.s32", TWO ", {%8}, {%9}, " TWO)
#endif
#if __CUDA_ARCH__ >= 750 && __CUDA_ARCH__ < 900
PRODUCT(turing_nibbles, "m8n8k32.row.col.s32.u4.s4.s32", TWO ", {%8}, {%9}, " TWO)
#endif
#if __CUDA_ARCH__ >= 800
PRODUCT(ampere_halves, "m16n8k16.row.col.f16.f16.f16.f16", TWO ", {%8, %9, %10, %11}, {%12, %13}, " TWO)
PRODUCT(ampere_bfloats, "m16n8k16.row.col.f32.bf16.bf16.f32", FOUR ", {%8, %9, %10, %11}, {%12, %13}, " FOUR)
PRODUCT(ampere_tf32, "m16n8k8.row.col.f32.tf32.tf32.f32", FOUR ", {%8, %9, %10, %11}, {%12, %13}, " FOUR)
PRODUCT(ampere_bytes, "m16n8k32.row.col.s32.s8.s8.s32", FOUR ", {%8, %9, %10, %11}, {%12, %13}, " FOUR)
KERNEL(ampere_doubles, double p = Z, q = 2;
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};" : "+d"(p), "+d"(q) : "d"(X), "d"(Y)); r = bits(p); s = bits(q))
#endif

#define FETCH(name, handle, what, place, ...) KERNEL(name, uint4 v; \
  asm volatile("tex." what " {%0, %1, %2, %3}, [%4, " place ";" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(handle), "r"(a), "r"(b), "r"(c)); __VA_ARGS__)
#define ALL_FOUR r = v.x + 3ULL * v.y; s = v.z + 3ULL * v.w
FETCH(texels, table.words[0], "1d.v4.u32.s32", "{%5}]", ALL_FOUR)
FETCH(texture_line, table.words[1], "1d.v4.f32.f32", "{%5}]", r = v.x)
FETCH(texture_plane, table.words[2], "2d.v4.f32.f32", "{%5, %6}]", r = v.y; s = v.w)
FETCH(texture_volume, table.words[3], "3d.v4.f32.f32", "{%5, %6, %7, %7}]", r = v.x + 3ULL * v.z; s = v.w)
FETCH(texture_layers, table.words[4], "a2d.v4.f32.f32", "{%7, %5, %6, %6}]", ALL_FOUR)
FETCH(texture_level, table.words[5], "level.2d.v4.f32.f32", "{%5, %6}], %7", ALL_FOUR)
#if __CUDA_ARCH__ < 900
FETCH(texture_of_thread, A >> 32, "2d.v4.f32.f32", "{%5, %6}]", ALL_FOUR)
FETCH(texels_of_thread, A >> 32, "1d.v4.f32.s32", "{%5}]", r = v.x)
#endif
KERNEL(surfaces, uint2 v; asm volatile("suld.b.2d.v2.b32.zero {%0, %1}, [%2, {%3, %4}];" : "=r"(v.x), "=r"(v.y) : "l"(table.words[6]), "r"(a), "r"(b)); r = v.x; s = v.y;
  asm volatile("sust.b.3d.b32.trap [%0, {%1, %2, %3, %3}], {%4};" :: "l"(table.words[7]), "r"(a), "r"(b), "r"(t), "r"(c));
  asm volatile("sust.b.1d.b8.clamp [%0, {%1}], {%2};" :: "l"(table.words[7]), "r"(b), "h"(u16(c))))
)cuda";
}

}  // namespace cudnn_shim::test
