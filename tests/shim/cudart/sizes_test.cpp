// Each call that takes a size, past 65,535 and 2^20 in each dimension, and past 2^31 and 2^32
// bytes. A case writes a line: its name, and "right", "WRONG" or the status that refused it.
#include <climits>
#include <iostream>

#include "support/text.h"
#include "tests/harness/devices.h"
#include "tests/shim/cudart/program.h"

namespace cudnn_shim::cudart {
namespace {

constexpr size_t kPast16Bits = 70'000;
constexpr size_t kPast20Bits = 1'100'000;
constexpr size_t kPast31Bits = (size_t{1} << 31U) + 9;
constexpr size_t kPast32Bits = (size_t{1} << 32U) + 9;

// A box of bytes in linear memory, with a gap after each row.
struct LargeBox {
  Extent extent;
  size_t pitch = extent.width / 512 * 512 + 512;
  size_t rows = extent.height;  // from one slice to the next

  size_t bytes() const { return extent.width * extent.height * extent.depth; }
  PitchedPointer at(char* memory) const { return {memory, pitch, extent.width, rows}; }

  // The offsets of its corners, and of the middles between them.
  std::vector<size_t> samples() const {
    const auto places = [](size_t size) { return std::array{size_t{0}, size / 2, size - 1}; };
    std::vector<size_t> offsets;
    for (const size_t z : places(extent.depth)) {
      for (const size_t y : places(extent.height)) {
        for (const size_t x : places(extent.width)) offsets.push_back((z * rows + y) * pitch + x);
      }
    }
    return offsets;
  }
};

class LargeCalls {
 public:
  explicit LargeCalls(const Functions& runtime) : cuda(runtime), program_(runtime) {
    for (char** buffer : {&from_, &to_})
      EXPECT_EQ(cuda.Malloc(reinterpret_cast<void**>(buffer), kBufferBytes), Status::kSuccess);
  }

  void copy_and_fill() {
    for (const LargeBox& box :
         std::initializer_list<LargeBox>{{{kPast16Bits, 1, 1}},
                                         {{kPast20Bits, 1, 1}},
                                         {{kPast31Bits, 1, 1}},
                                         {{kPast32Bits, 1, 1}},
                                         {{kPast16Bits, 3, 1}},
                                         {{3, kPast16Bits, 1}},
                                         {{kPast20Bits, 3, 1}},
                                         {{3, kPast20Bits, 1}},
                                         {{kPast31Bits, 2, 1}},
                                         {{3, 2, 1}, kPast32Bits + 503},
                                         {{50'000, 50'000, 1}},
                                         {{kPast16Bits, 3, 3}},
                                         {{3, kPast16Bits, 3}},
                                         {{3, 3, kPast16Bits}, 512, 4},
                                         {{kPast20Bits, 2, 2}},
                                         {{3, kPast20Bits, 2}},
                                         {{3, 2, kPast20Bits}},
                                         {{3, 2, 2}, 4096, kPast20Bits - 51'400},
                                         {{1400, 1400, 1400}, 1536, 1401}}) {
      box_ = box;
      if (box.extent.depth == 1 && box.extent.height == 1) in_one_dimension();
      if (box.extent.depth == 1) in_two_dimensions();
      in_three_dimensions();
    }
  }

  void read_textures() {
    const ChannelFormat* format = &program_.line.format;
    for (const size_t count :
         {kPast16Bits, kPast20Bits, size_t{1} << 27U, size_t{1} << 29U, size_t{1} << 30U}) {
      box_ = {{count * sizeof(float), 1, 1}};
      for (const size_t bytes : {box_.bytes(), size_t{UINT_MAX}})
        check_texture(concat("BindTexture of ", bytes), &program_.read_line,
                      cuda.BindTexture(nullptr, &program_.line, from_, format, bytes));
    }
    for (const auto& [width, height] : {std::pair<size_t, size_t>{kPast16Bits, 3},
                                        {3, kPast16Bits},
                                        {kPast20Bits, 3},
                                        {30'000, 30'000}}) {
      box_ = {{width * sizeof(float), height, 1}};
      check_texture(
          "BindTexture2D", &program_.read_plane,
          cuda.BindTexture2D(nullptr, &program_.plane, from_, format, width, height, box_.pitch));
      const Resource resource{ResourceKind::kPitched, from_, *format, width, height, box_.pitch};
      const TextureDescription sampling{};
      uint64_t object = 0;
      const Status made = cuda.CreateTextureObject(&object, &resource, &sampling, nullptr);
      check_texture("CreateTextureObject", &program_.read_object, made, object);
    }
  }

  void launch_grids() {
    for (const Dim3 grid : {Dim3{kPast16Bits},
                            {kPast20Bits},
                            {INT_MAX},
                            {1U << 31U},
                            {3, 65'535},
                            {3, kPast16Bits},
                            {3, 1, 65'535},
                            {3, 1, kPast16Bits}}) {
      box_ = {{grid.x, grid.y, grid.z}};
      char step = 0;
      unsigned count = 1;
      void* arguments[] = {&step, &to_, &count};
      cuda.Memset(to_, 0, sizeof(unsigned));
      const unsigned of_block = 10'001 + 100 * grid.y + 1000 * grid.z;
      report("LaunchKernel",
             cuda.LaunchKernel(&program_.accumulate, grid, {}, arguments, 0, nullptr),
             [&] { return read<unsigned>(to_) == of_block * grid.x * grid.y * grid.z; });
    }
  }

  void use_a_variable() {
    static PtxBinary code(concat(
        ".version 4.3\n.target sm_30\n.address_size 64\n.global .b8 large[", kPast31Bits, "];\n"));
    cuda.RegisterVar(cuda.RegisterFatBinary(code.wrapper()), &code, "large", "large", 0,
                     kPast31Bits, 0, 0);
    box_ = {{kPast31Bits, 1, 1}};
    check_copy("MemcpyToSymbol", [&] {
      const size_t last = kPast31Bits - 1;
      cuda.MemcpyToSymbol(&code, from_, last, 0, kAny);
      cuda.MemcpyToSymbolAsync(&code, from_ + last, 1, last, kAny, nullptr);
      return cuda.MemcpyFromSymbol(to_, &code, kPast31Bits, 0, kAny);
    });
  }

 private:
  static constexpr size_t kBufferBytes = kPast32Bits + (1U << 20U);
  static constexpr CopyKind kAny = CopyKind::kDefault;
  static constexpr char kFill = 0x5A;

  template <class T>
  T read(const char* place) const {
    T value{};
    cuda.Memcpy(&value, place, sizeof(value), kAny);
    return value;
  }

  void report(const std::string& name, Status status, const std::function<bool()>& is_right) const {
    const auto [width, height, depth] = box_.extent;
    std::cerr << concat(name, " ", width, "x", height, "x", depth, " in ", box_.pitch, ": ",
                        status != Status::kSuccess ? concat(static_cast<int>(status))
                        : is_right()               ? "right"
                                                   : "WRONG",
                        "\n");
    cuda.GetLastError();
  }

  // The byte after the box must stay zero.
  void check_target(const char* name, const std::function<Status()>& call,
                    const std::function<char(size_t)>& due) const {
    const std::vector<size_t> samples = box_.samples();
    for (const size_t offset : samples) cuda.Memset(to_ + offset, 0, 2);
    report(name, call(), [&] {
      return read<char>(to_ + samples.back() + 1) == 0 &&
             std::ranges::all_of(
                 samples, [&](size_t offset) { return read<char>(to_ + offset) == due(offset); });
    });
  }

  void check_copy(const char* name, const std::function<Status()>& copy) const {
    const auto mark = [](size_t offset) { return static_cast<char>(1 + offset % 127); };
    cuda.Memset(from_ + box_.samples().back() + 1, kFill, 1);
    for (const size_t offset : box_.samples()) cuda.Memset(from_ + offset, mark(offset), 1);
    check_target(name, copy, mark);
  }

  void check_fill(const char* name, const std::function<Status()>& fill) const {
    check_target(name, fill, [](size_t) { return kFill; });
  }

  // The bytes go into one array, on to another, and out.
  void check_arrays(const char* name, const std::function<Status(Array, Array)>& copy) const {
    const ChannelFormat bytes{{8}, ChannelKind::kUnsigned};
    Extent extent = box_.extent;
    if (extent.depth == 1) extent.depth = 0;
    std::array<Array, 2> arrays{};
    check_copy(name, [&] {
      for (Array& array : arrays) cuda.Malloc3DArray(&array, &bytes, extent, 0);
      return arrays[1] != nullptr ? copy(arrays[0], arrays[1]) : cuda.GetLastError();
    });
    for (const Array array : arrays) cuda.FreeArray(array);
  }

  // It reads near the far corner, at a place that a float can name.
  void check_texture(const std::string& name, const void* kernel, Status bound,
                     uint64_t object = 0) {
    report(name, bound, [&] {
      const size_t column = (box_.extent.width / sizeof(float) - 1) / 128 * 128;
      const size_t row = box_.extent.height - 1;
      auto x = static_cast<float>(column);
      auto y = static_cast<float>(row);
      const float mark = x + y + 1;
      cuda.Memcpy(from_ + row * box_.pitch + column * sizeof(float), &mark, sizeof(mark), kAny);
      cuda.Memset(to_, 0, sizeof(mark));
      void* arguments[] = {&to_, &x, &y, &y, &object};
      cuda.LaunchKernel(kernel, {}, {}, arguments, 0, nullptr);
      return read<float>(to_) == mark;
    });
  }

  void in_one_dimension() const {
    const size_t bytes = box_.bytes();
    check_copy("Memcpy", [&] { return cuda.Memcpy(to_, from_, bytes, CopyKind::kDeviceToDevice); });
    check_copy("MemcpyAsync", [&] { return cuda.MemcpyAsync(to_, from_, bytes, kAny, nullptr); });
    check_copy("MemcpyPeer", [&] { return cuda.MemcpyPeer(to_, 0, from_, 0, bytes); });
    check_fill("Memset", [&] { return cuda.Memset(to_, kFill, bytes); });
    check_fill("MemsetAsync", [&] { return cuda.MemsetAsync(to_, kFill, bytes, nullptr); });
    if (bytes > kPast31Bits) return;
    check_copy("Memcpy by the host", [&] {
      const auto host = std::make_unique_for_overwrite<char[]>(2 * bytes);
      cuda.Memcpy(host.get(), from_, bytes, CopyKind::kDeviceToHost);
      cuda.Memcpy(host.get() + bytes, host.get(), bytes, CopyKind::kHostToHost);
      return cuda.Memcpy(to_, host.get() + bytes, bytes, CopyKind::kHostToDevice);
    });
  }

  void in_two_dimensions() {
    const size_t width = box_.extent.width;
    const size_t height = box_.extent.height;
    const size_t pitch = box_.pitch;
    check_copy("Memcpy2D",
               [&] { return cuda.Memcpy2D(to_, pitch, from_, pitch, width, height, kAny); });
    check_copy("Memcpy2DAsync", [&] {
      return cuda.Memcpy2DAsync(to_, pitch, from_, pitch, width, height, kAny, nullptr);
    });
    check_fill("Memset2D", [&] { return cuda.Memset2D(to_, pitch, kFill, width, height); });
    check_fill("Memset2DAsync",
               [&] { return cuda.Memset2DAsync(to_, pitch, kFill, width, height, nullptr); });
    check_arrays("Memcpy2DToArray", [&](Array first, Array second) {
      cuda.Memcpy2DToArray(first, 0, 0, from_, pitch, width, height, kAny);
      cuda.Memcpy2DArrayToArray(second, 0, 0, first, 0, 0, width, height, kAny);
      return cuda.Memcpy2DFromArray(to_, pitch, second, 0, 0, width, height, kAny);
    });
    box_.pitch = width;
    check_arrays("MemcpyToArray", [&](Array first, Array second) {
      cuda.MemcpyToArray(first, 0, 0, from_, box_.bytes(), kAny);
      cuda.MemcpyArrayToArray(second, 0, 0, first, 0, 0, box_.bytes(), kAny);
      return cuda.MemcpyFromArray(to_, second, 0, 0, box_.bytes(), kAny);
    });
    box_.pitch = pitch;
  }

  void in_three_dimensions() const {
    const Extent extent = box_.extent;
    const CopyEnd from{nullptr, {}, box_.at(from_)};
    const CopyEnd to{nullptr, {}, box_.at(to_)};
    const Copy3d whole{from, to, extent, kAny};
    const PeerCopy3d between_peers{from, 0, to, 0, extent};
    check_copy("Memcpy3D", [&] { return cuda.Memcpy3D(&whole); });
    check_copy("Memcpy3DAsync", [&] { return cuda.Memcpy3DAsync(&whole, nullptr); });
    check_copy("Memcpy3DPeer", [&] { return cuda.Memcpy3DPeer(&between_peers); });
    check_fill("Memset3D", [&] { return cuda.Memset3D(to.memory, kFill, extent); });
    check_arrays("Memcpy3D by arrays", [&](Array first, Array second) {
      const CopyEnd ends[] = {from, {first, {}, {}}, {second, {}, {}}, to};
      for (const CopyEnd& end : std::span(ends).first<3>()) {
        const Copy3d step{end, (&end)[1], extent, kAny};
        cuda.Memcpy3D(&step);
      }
      return cuda.GetLastError();
    });
    PitchedPointer made{};
    report("Malloc3D", cuda.Malloc3D(&made, extent), [&] {
      char* last_row =
          static_cast<char*>(made.pointer) + (extent.height * extent.depth - 1) * made.pitch;
      return made.pitch >= extent.width &&
             cuda.Memset(last_row, 0, extent.width) == Status::kSuccess;
    });
    cuda.Free(made.pointer);
  }

  const Functions& cuda;
  Program program_;
  char* from_ = nullptr;
  char* to_ = nullptr;
  LargeBox box_{};
};

class GpuCudartSizes : public test::GpuTest {
 protected:
  // What the hardware cannot do must be refused, and in the way of the real runtime.
  static std::string outcomes_of(void (LargeCalls::*cases)()) {
    const auto seen_with = [cases](const test::Path& folder) {
      return on_gpu({}, [&] {
        const Functions cuda = open_runtime(100, folder);
        (LargeCalls(cuda).*cases)();
      });
    };
    std::string ours = seen_with({});
    EXPECT_THAT(ours, testing::Not(testing::HasSubstr("WRONG")));
    if (const test::Path real = test::real_cudnn_folder("cublas10.0"); !real.empty()) {
      EXPECT_EQ(ours, seen_with(real));
    }
    return ours;
  }
};

TEST_F(GpuCudartSizes, CopiesAndFills) {
  const std::string outcomes = outcomes_of(&LargeCalls::copy_and_fill);
  // Only arrays have limits that these sizes pass.
  for (const std::string& line : split(outcomes, "\n"))
    EXPECT_THAT(line, testing::ContainsRegex(": right$|[Aa]rray"));
  for (const char* line :
       {"MemcpyToArray 50000x50000x1 in 50000: right", "by arrays 1400x1400x1400 in 1536: right"})
    EXPECT_THAT(outcomes, testing::HasSubstr(line));
}

TEST_F(GpuCudartSizes, Textures) {
  EXPECT_THAT(outcomes_of(&LargeCalls::read_textures),
              testing::HasSubstr("BindTexture2D 120000x30000x1 in 120320: right"));
}

TEST_F(GpuCudartSizes, Grids) {
  EXPECT_EQ(test::occurrences(outcomes_of(&LargeCalls::launch_grids), "right"), 5U);
}

TEST_F(GpuCudartSizes, AVariable) {
  EXPECT_THAT(outcomes_of(&LargeCalls::use_a_variable), testing::HasSubstr("right"));
}

}  // namespace
}  // namespace cudnn_shim::cudart
