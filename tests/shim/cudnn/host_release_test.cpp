// How the shim learns the release that a program was built for, and what it does without it.
#include "tests/fakes/recorder.h"
#include "tests/harness/host.h"
#include "tests/shim/cudnn/old_copies.h"

namespace cudnn_shim::test::host_release {
namespace {

using testing::EndsWith;
using testing::StartsWith;

constexpr const char* kPrinter =
    "long cudnnGetVersion(); int main() { printf(\"%ld\", cudnnGetVersion()); return 0; }";

TEST(DisplacedRelease, IsShownHoweverTheShimGetsIn) {
  const ScratchFolder scratch;
  const Path app = scratch.make("app");
  const Path old = make_old_cudnn(app / "lib", 7402);
  const Path by_rpath = make_program(app / "by_rpath", kPrinter, {old, rpath_to("lib")});
  const Path by_runpath = make_program(app / "by_runpath", kPrinter, {old, runpath_to("lib")});
  const Path plugin =
      make_module(app / "plugin.so", "return cudnnGetVersion();", {old, rpath_to("lib")});
  const Variables machine = {{"LD_LIBRARY_PATH", fake_driver_folder()},
                             {"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)}};
  Variables preloaded = machine;
  preloaded["LD_PRELOAD"] = shim_library(7);
  for (const Path& program : {by_rpath, by_runpath}) {
    EXPECT_EQ(run_through_shim({}, {program}).out, "7402");
    EXPECT_EQ(run_program({program}, preloaded).out, "7402");
  }
  const Path opener = host_file("opening_host");
  EXPECT_THAT(run_through_shim({}, {opener, plugin, "use"}).out, StartsWith("7402 from"));
  EXPECT_THAT(run_through_shim({}, {opener, old, "cudnnGetVersion"}).out,
              StartsWith(concat("7402 from ", shim_folder(7))));

  ASSERT_EQ(run_program({shimcheck_program(), "bundle", app}, machine).status, 0);
  std::filesystem::rename(app, scratch.path() / "moved");
  EXPECT_EQ(run_program({scratch.path() / "moved/by_rpath"}, machine).out, "7402");
}

TEST(DisplacedRelease, IsTheProgramsOwnBeforeTheMachines) {
  const ScratchFolder scratch;
  const Path machines = make_old_cudnn(scratch.path() / "cuda", 7005);
  const Variables path = {
      {"LD_LIBRARY_PATH", concat(fake_driver_folder(), ":", machines.parent_path())}};
  const Path bare = make_program(scratch.path() / "bare/program", kPrinter, {machines});
  EXPECT_EQ(run_through_shim({}, {bare}, path).out, "7005");
  const Path bringing =
      make_program(scratch.path() / "app/program", kPrinter,
                   {make_old_cudnn(scratch.path() / "app/lib", 7301), runpath_to("lib")});
  EXPECT_EQ(run_through_shim({}, {bringing}, path).out, "7301");
  // What is only searched for a backend was never the program's.
  EXPECT_EQ(run_through_shim({"--search", machines.parent_path()}, {bare}).out, "7605");
  // A framework would stop at a release before its own.
  const Path packages = make_venv(scratch.path() / "env");
  const Path wheel = make_module(packages / "wheel/a.so", "return cudnnGetVersion();", {machines});
  EXPECT_THAT(run_through_shim({}, {scratch.path() / "env/bin/python", wheel, "use"}, path).out,
              StartsWith("7605 from"));
}

using Loading = std::function<void(const Path& folder)>;

Loading bringing(int version) {
  return [version](const Path& folder) { load_plugin_bringing(folder, version); };
}

Loading with_file(const std::string& name) {
  return [name](const Path& folder) { load_mock(make_library(folder / name, "")); };
}

void succeed_in(std::initializer_list<FunctionId> functions) {
  for (const FunctionId id : functions) recorder().on(id, [](const RecordedCall&) { return 0; });
}

// The log, and then what `ask` returns.
std::string answer_with(const Variables& variables, const std::vector<Loading>& loadings,
                        const std::function<const char*(Host&)>& ask) {
  const ScratchFolder scratch;
  return over_fake(9, variables, [&] {
    Host host(7);
    for (const Loading& load : loadings) load(scratch.path());
    std::cerr << ask(host);
  });
}

const char* ctc_gradient_of(Host& host) {
  succeed_in({ids::cudnnSetCTCLossDescriptor, ids::cudnnGetCTCLossDescriptorEx, ids::cudnnCTCLoss,
              ids::cudnnSetOpTensorDescriptor, ids::cudnnOpTensor, ids::cudnnSoftmaxBackward});
  auto* const loss = reinterpret_cast<CtcLossDescriptor>(&host);
  must(host.SetCTCLossDescriptor(loss, DataType::kFloat));
  const Tensor x = host.random_tensor({2, 1, 3});
  const int one = 1;
  const auto compute = [&](void* gradients) {
    return host.CTCLoss(host.handle, x.desc, x.data, &one, &one, &one, x.data, x.desc, gradients,
                        {}, loss, x.data, 1);
  };
  EXPECT_OK(compute(nullptr));
  if (compute(x.data) == Status::kNotSupported) {
    EXPECT_EQ(recorder().calls_to(ids::cudnnCTCLoss).size(), 1U);
    return "refused";
  }
  return recorder().calls_to(ids::cudnnSoftmaxBackward).empty() ? "newer" : "older";
}

std::string ctc_with(const std::vector<Loading>& loadings, const std::string& reported = {}) {
  return answer_with({{"CUDNN_SHIM_REPORT_VERSION", reported}}, loadings, ctc_gradient_of);
}

TEST(CtcMeaning, IsThatOfTheDisplacedReleaseUnlessTheUserGivesAnother) {
  EXPECT_EQ(ctc_with({bringing(7402)}), "older");
  EXPECT_EQ(ctc_with({bringing(7602)}), "newer");
  EXPECT_EQ(ctc_with({bringing(7602)}, "7.5.1"), "older");
  EXPECT_EQ(ctc_with({bringing(7402)}, "7.6.0"), "newer");
}

TEST(CtcMeaning, IsTheOlderForPytorchBeforeItWasAdapted) {
  const auto pytorch = [](const char* name, bool is_adapted) -> Loading {
    return [=](const Path& folder) { load_pytorch(folder / name, is_adapted); };
  };
  EXPECT_EQ(ctc_with({pytorch("libtorch.so", false), bringing(7602)}), "older");
  EXPECT_EQ(ctc_with({pytorch("libtorch.so", false)}, "7.6.2"), "older");
  EXPECT_EQ(ctc_with({pytorch("libcaffe2_gpu.so", false)}), "older");
  EXPECT_EQ(ctc_with({pytorch("libtorch.so", true), bringing(7603)}), "newer");
}

TEST(CtcMeaning, FollowsAToolkitThatHadOnlyOne) {
  EXPECT_EQ(ctc_with({with_file("libcudart.so.9.1")}), "older");
  EXPECT_EQ(ctc_with({with_file("libcublas.so.8.0")}), "older");
  EXPECT_EQ(ctc_with({with_file("libcudart-80664282.so.10.2")}), "newer");
}

TEST(CtcMeaning, IsNotGuessed) {
  for (const auto& loadings : {std::vector<Loading>{}, {with_file("libcudart.so.10.1")}}) {
    EXPECT_THAT(ctc_with(loadings),
                testing::AllOf(HasSubstr("Set CUDNN_SHIM_REPORT_VERSION"), EndsWith("refused")));
  }
}

const char* shape_of_rnn_weights(Host& host) {
  succeed_in({ids::cudnnCreateRNNDescriptor, ids::cudnnSetRNNDescriptor_v8,
              ids::cudnnGetRNNWeightSpaceSize});
  recorder().on(ids::cudnnGetRNNWeightParams, [&host](const RecordedCall& call) {
    *call.argument<void**>(7) = call.argument<void*>(4);
    return static_cast<int>(host.SetTensorNdDescriptor(call.argument<TensorDescriptor>(6),
                                                       DataType::kFloat, 3, Dims{1, 4, 3}.data(),
                                                       Dims{12, 3, 1}.data()));
  });
  RnnDescriptor rnn = host.create(&Client::CreateRNNDescriptor);
  must(host.SetRNNDescriptor_v6(host.handle, rnn, 4, 1, nullptr, {}, {}, {}, {}, DataType::kFloat));
  FilterDescriptor piece = host.filter({1, 1, 1});
  void* address = nullptr;
  if (host.GetRNNLinLayerMatrixParams(host.handle, rnn, 0, host.describe({1, 3, 1}), piece, &host,
                                      0, piece, &address) == Status::kNotSupported)
    return "refused";
  DataType type{};
  TensorFormat format{};
  int rank = 0;
  Dims dims(3);
  must(host.GetFilterNdDescriptor(piece, 3, &type, &format, &rank, dims.data()));
  return dims == Dims{12, 1, 1} ? "column" : dims == Dims{1, 4, 3} ? "matrix" : "neither";
}

TEST(RnnWeightShape, IsThatOfTheReleaseAndIsRefusedWhereAToolkitHadBoth) {
  const auto shape_with = [](const std::vector<Loading>& loadings) {
    return answer_with({}, loadings, shape_of_rnn_weights);
  };
  EXPECT_EQ(shape_with({bringing(7005)}), "column");
  EXPECT_EQ(shape_with({bringing(7104), with_file("libcudart.so.9.0")}), "matrix");
  EXPECT_EQ(shape_with({with_file("libcudart.so.9.2")}), "matrix");
  EXPECT_THAT(shape_with({with_file("libcudart.so.9.0")}), EndsWith("7.1.4\nrefused"));
  EXPECT_EQ(shape_with({with_file("libcudart.so.9.0"), with_file("libtensorflow_framework.so")}),
            "matrix");
}

TEST(RnnOfReleaseCandidate504, IsRefusedAtItsSetter) {
  const std::string log = over_fake(9, {}, [] {
    Host host(5);
    succeed_in({ids::cudnnCreateRNNDescriptor});
    using Setter = Status (*)(RnnDescriptor, int hidden_size, int steps, long layers, void* dropout,
                              int input_mode, int direction, int cell, int type);
    const auto set = reinterpret_cast<Setter>(
        dlsym(dlopen(shim_library(5).c_str(), RTLD_NOW | RTLD_NOLOAD), "cudnnSetRNNDescriptor"));
    EXPECT_EQ(set(host.create(&Client::CreateRNNDescriptor), 8, 20, 2, nullptr, 0, 0, 2, 0),
              Status::kNotSupported);
  });
  EXPECT_THAT(log, HasSubstr("5.0.4"));
}

}  // namespace
}  // namespace cudnn_shim::test::host_release
