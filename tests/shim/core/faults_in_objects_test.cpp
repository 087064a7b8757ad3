// The fault sweep over the lives of cuFFT's plans, cuRAND's generators and the runtime's objects.
#include "generated/curand/client.h"
#include "support/settings.h"
#include "tests/fakes/recorder.h"
#include "tests/harness/faults.h"
#include "tests/harness/stories.h"
#include "tests/shim/cudart/program.h"
#include "tests/shim/cufft/client.h"

namespace cudnn_shim::cufft {
namespace {

using test::faults::Statuses;

// Each way to make a plan for a complex-to-real transform, which is the kind that the shim helps.
std::vector<test::faults::Story> stories_of_plans(const Functions& fft) {
  static int lengths[] = {4, 4};
  static int64_t wide_lengths[] = {4, 4};
  static size_t bytes = 0;
  constexpr int kType = transform::kC2r;
  const auto use = [&fft](Statuses& ok, Plan plan) {
    static float input[256];
    static float output[256];
    ok(fft.SetStream(plan, nullptr)) && ok(fft.ExecC2R(plan, input, output)) &&
        ok(fft.XtExec(plan, input, input, 1));
  };
  const auto in_one_step = [&fft, use](const std::function<Status(Plan*)>& make) {
    return [&fft, use, make](Statuses& ok) {
      Plan plan = 0;
      if (!ok(make(&plan))) return;
      use(ok, plan);
      ok(fft.Destroy(plan));
    };
  };
  const auto in_two_steps = [&fft, use](const std::function<Status(Plan)>& make) {
    return [&fft, use, make](Statuses& ok) {
      Plan plan = 0;
      if (!ok(fft.Create(&plan))) return;
      if (ok(fft.SetCompatibilityMode(plan, compatibility::kAll)) && ok(make(plan))) use(ok, plan);
      ok(fft.Destroy(plan));
    };
  };
  return {{"Plan1d", in_one_step([&fft](Plan* p) { return fft.Plan1d(p, 4, kType, 1); })},
          {"Plan2d", in_one_step([&fft](Plan* p) { return fft.Plan2d(p, 4, 4, kType); })},
          {"Plan3d", in_one_step([&fft](Plan* p) { return fft.Plan3d(p, 2, 2, 4, kType); })},
          {"PlanMany", in_one_step([&fft](Plan* p) {
             return fft.PlanMany(p, 2, lengths, nullptr, 1, 0, nullptr, 1, 0, kType, 2);
           })},
          {"MakePlan2d",
           in_two_steps([&fft](Plan p) { return fft.MakePlan2d(p, 4, 4, kType, &bytes); })},
          {"XtMakePlanMany", in_two_steps([&fft](Plan p) {
             return fft.XtMakePlanMany(p, 2, wide_lengths, nullptr, 1, 0, data_type::kComplex,
                                       nullptr, 1, 0, data_type::kFloat, 1, &bytes,
                                       data_type::kComplex);
           })}};
}

TEST(FaultsInObjects, OfCufft) {
  const test::Variables variables = {{backend_variable(kLibrary), test::fake_folder(of_cufft(120))},
                                     {"CUDNN_SHIM_LOG", "off"}};
  test::faults::expect_faults_in(test::over_fake(9, variables, [] {
    const Functions fft = open_cufft(80);
    test::faults::watch_with_driver(test::shim_library(of_cufft(80)));
    Plan plan = 0;
    ASSERT_EQ(fft.Create(&plan), Status::kSuccess);
    // The pool and the notice of a reset only save time and memory.
    test::faults::sweep(stories_of_plans(fft),
                        {"Pool", "TotalMem", "cuGetExportTable", "the table's store"});
  }));
}

}  // namespace
}  // namespace cudnn_shim::cufft

namespace cudnn_shim::curand {
namespace {

TEST(FaultsInObjects, OfCurand) {
  const Generation generation{&kLibrary, 100};
  const test::Variables variables = {
      {backend_variable(kLibrary), test::fake_folder({&kLibrary, 101})}, {"CUDNN_SHIM_LOG", "off"}};
  test::faults::expect_faults_in(test::over_fake(9, variables, [generation] {
    const Functions rand({generation, test::files_of(generation)});
    test::faults::watch_with_driver(test::shim_library(generation));
    constexpr int kPseudoRandom = 100;
    // This chooses the backend, and leaves the shim's own state to be made in the sweep.
    Generator first = nullptr;
    test::recorder().on(ids::curandCreateGenerator, [](const auto&) { return 102; });
    ASSERT_NE(rand.CreateGenerator(&first, kPseudoRandom), Status::kSuccess);
    test::recorder().scripts.clear();
    const auto made_by = [&rand](auto create, int type) {
      return [&rand, create, type](test::faults::Statuses& ok) {
        Generator generator = nullptr;
        if (ok((rand.*create)(&generator, type))) ok(rand.DestroyGenerator(generator));
      };
    };
    test::faults::sweep(
        {{"on the GPU", made_by(&Functions::CreateGenerator, kPseudoRandom)},
         {"on the host", made_by(&Functions::CreateGeneratorHost, kPseudoRandom)},
         {"quasi-random", made_by(&Functions::CreateGenerator, generator_type::kFirstQuasiRandom)}},
        {});
  }));
}

}  // namespace
}  // namespace cudnn_shim::curand

namespace cudnn_shim::cudart {
namespace {

using test::faults::Statuses;

constexpr ChannelFormat kOneFloat{{32}, ChannelKind::kFloat};
constexpr size_t kBytesInStory = 1024;

void tell_of_memory(const Functions& cuda, Program& /*program*/, Statuses& ok) {
  void* device = nullptr;
  void* host = nullptr;
  size_t pitch = 0;
  if (!ok(cuda.MallocPitch(&device, &pitch, 64, 4))) return;
  if (ok(cuda.MallocHost(&host, kBytesInStory))) {
    ok(cuda.Memset3D({device, pitch, 64, 2}, 0, {32, 1, 2})) &&
        ok(cuda.Memcpy2D(host, 64, device, pitch, 64, 4, CopyKind::kDeviceToHost)) &&
        ok(cuda.Memcpy(device, host, 64, CopyKind::kDefault));
    ok(cuda.FreeHost(host));
  }
  ok(cuda.Free(device));
  if (ok(cuda.MallocManaged(&device, kBytesInStory, 1))) ok(cuda.Free(device));
}

void tell_of_streams(const Functions& cuda, Program& /*program*/, Statuses& ok) {
  Stream stream = nullptr;
  Event event = nullptr;
  if (!ok(cuda.StreamCreate(&stream))) return;
  if (ok(cuda.EventCreate(&event))) {
    ok(cuda.StreamAddCallback(
        stream, [](Stream, Status, void*) {}, nullptr, 0)) &&
        ok(cuda.EventRecord(event, stream)) && ok(cuda.StreamSynchronize(stream));
    ok(cuda.EventDestroy(event));
  }
  ok(cuda.StreamDestroy(stream));
}

void tell_of_kernels(const Functions& cuda, Program& program, Statuses& ok) {
  unsigned value = 1;
  void* arguments[] = {&value};
  ok(cuda.MemcpyToSymbol(program.table, &value, sizeof(value), 0, CopyKind::kHostToDevice)) &&
      ok(cuda.LaunchKernel(&program.paint, {}, {}, arguments, 0, nullptr)) &&
      ok(cuda.ConfigureCall({}, {}, 0, nullptr));
  if (ok.has_failed()) return;
  // nvcc's stub returns without a launch if an argument cannot be set up.
  ok(cuda.SetupArgument(&value, sizeof(value), 0)) && ok(cuda.Launch(&program.paint));
}

void tell_of_textures(const Functions& cuda, Program& program, Statuses& ok) {
  static float row[64];
  Array array = nullptr;
  if (!ok(cuda.MallocArray(&array, &kOneFloat, 8, 8, 2))) return;
  if (ok(cuda.MemcpyToArray(array, 4, 0, row, 100, CopyKind::kHostToDevice)) &&
      ok(cuda.BindSurfaceToArray(&program.canvas, array, &kOneFloat)) &&
      ok(cuda.BindTextureToArray(&program.plane, array, &kOneFloat))) {
    ok(cuda.LaunchKernel(&program.read_plane, {}, {}, nullptr, 0, nullptr));
    ok(cuda.UnbindTexture(&program.plane));
  }
  const Resource resource{ResourceKind::kArray, array, {}, 0, 0, 0};
  const TextureDescription sampling{};
  uint64_t object = 0;
  if (ok(cuda.call<Status>(ids::cudaCreateTextureObject_since80, &object, &resource, &sampling,
                           nullptr)))
    ok(cuda.DestroyTextureObject(object));
  ok(cuda.FreeArray(array));
}

void tell_of_devices(const Functions& cuda, Program& program, Statuses& ok) {
  std::array<uint64_t, 256> properties{};
  ok(cuda.GetDeviceProperties(properties.data(), 1)) && ok(cuda.SetDevice(1)) &&
      ok(cuda.LaunchKernel(&program.paint, {}, {}, nullptr, 0, nullptr)) && ok(cuda.DeviceReset());
  ok(cuda.SetDevice(0));
}

// As when a plug-in is loaded and unloaded.
void tell_of_plugin(const Functions& cuda, Statuses& ok) {
  const ManagedProgram plugin(cuda);
  if (ok(cuda.LaunchKernel(&plugin.increment, {}, {}, nullptr, 0, nullptr)))
    ok(plugin.counter == nullptr);
  cuda.UnregisterFatBinary(plugin.handle);
}

TEST(FaultsInObjects, OfTheRuntime) {
  const test::Variables variables = {
      {"FAKE_CUDA_DETAILED", "1"}, {"FAKE_CUDA_GPUS", "9.0,7.0"}, {"CUDNN_SHIM_LOG", "off"}};
  test::faults::expect_faults_in(test::in_child(variables, [] {
    test::load_fake_driver();
    const Functions cuda = open_runtime(90);
    test::faults::watch_with_driver(test::shim_library(of_cudart(90)));
    Program program(cuda);
    std::vector<test::faults::Story> stories;
    for (const auto& [name, tell] : {std::pair("memory", &tell_of_memory),
                                     {"streams", &tell_of_streams},
                                     {"kernels", &tell_of_kernels},
                                     {"textures", &tell_of_textures},
                                     {"devices", &tell_of_devices}})
      stories.push_back({name, [&, tell = tell](Statuses& ok) { tell(cuda, program, ok); }});
    // A texture is unbound by the shim's own record, whatever the driver says.
    test::faults::sweep(stories, {"cuTexRefSetAddress"});
    // A registration has no status, so the story itself checks that what it needs is there.
    test::faults::sweep({{"plug-in", [&](Statuses& ok) { tell_of_plugin(cuda, ok); }}}, {"malloc"});
  }));
}

}  // namespace
}  // namespace cudnn_shim::cudart
