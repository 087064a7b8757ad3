// The fault sweep over every translated function of cuSPARSE and cuSOLVER, with arguments that are
// made up from their types and names. Each matrix is 3 by 3, with one entry in each row.
#include <deque>
#include <numeric>

#include "generated/cusolver/ids.h"
#include "generated/cusparse/ids.h"
#include "support/settings.h"
#include "support/text.h"
#include "symbols/cusolver/library.h"
#include "symbols/cusparse/library.h"
#include "tests/harness/faults.h"
#include "tests/harness/rows.h"
#include "tests/harness/stories.h"
#include "tests/harness/willing_backend.h"

namespace cudnn_shim::test {
namespace {

constexpr int kSideOfMatrix = 3;

struct RowScene {
  const char* name;
  const Library* library;
  int operation = 0;
  int misalignment = 0;  // in ints
  int pointer_mode = 0;
  int64_t dense_columns = kSideOfMatrix;  // as the backend reports them
};

void PrintTo(const RowScene& scene, std::ostream* stream) { *stream << scene.name; }

bool has_piece(std::string_view text, std::string_view piece) {
  return to_lower(text).find(piece) != std::string::npos;
}

// It answers every question with the size of a matrix, and asks for more work area than that.
void script_backend_of_rows(const RowScene& scene) {
  recorder().script_for_the_rest = [scene](const RecordedCall& call) {
    static char object;
    const std::string_view function = row_of(call.id).name;
    if (creates_an_object(call.id)) *call.argument<void**>(0) = &object;
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const auto [type, name] = parameters_of(call.id)[i];
      if (type == "size_t*") *call.argument<size_t*>(i) = 64;
      if (type == "int*" && name == "lwork") *call.argument<int*>(i) = 64;
      if (type == "int64_t*" && has_piece(function, "get"))
        *call.argument<int64_t*>(i) =
            function == "cusparseDnMatGet" ? scene.dense_columns : kSideOfMatrix;
      if (type == "int*" && function.ends_with("GetPointerMode"))
        *call.argument<int*>(i) = scene.pointer_mode;
      if (type == "int*" && has_piece(name, "ptr"))
        std::iota(call.argument<int*>(i), call.argument<int*>(i) + kSideOfMatrix + 1, 0);
    }
    return 0;
  };
}

class RowStory {
 public:
  RowStory(const OpenedLibrary& library, const RowScene& scene, faults::Statuses& ok)
      : library_(library), scene_(scene), ok_(ok) {}

  // With the object that it needs, if the shim makes that kind itself.
  void tell(FunctionId id) {
    const std::string name = row_of(id).name;
    for (const std::string kind : {"Csrgemm2", "Csrsv2", "Csrsm2"}) {
      if (!has_piece(name, to_lower(kind))) continue;
      if (!call(concat("cusparseCreate", kind, "Info"))) return;
      const bool is_prepared = kind != "Csrgemm2" || call("cusparseScsrgemm2_bufferSizeExt");
      if (is_prepared && !name.ends_with("Info")) call(id);
      call(concat("cusparseDestroy", kind, "Info"));
      return;
    }
    call(id);
  }

 private:
  struct alignas(16) Numbers {
    std::array<int, 64> values;
  };

  bool call(const std::string& name) {
    const std::vector<FunctionId> rows = rows_in({&library_.library(), library_.generation()});
    return call(*std::find_if(rows.begin(), rows.end(),
                              [&name](FunctionId id) { return row_of(id).name == name; }));
  }

  bool call(FunctionId id) {
    Bits arguments;
    for (const Parameter& parameter : parameters_of(id)) arguments.push_back(value_of(parameter));
    return ok_(call_row(library_, id, arguments).value_or(Status::kSuccess));
  }

  uint64_t value_of(const Parameter& parameter) {
    const auto [type, name] = parameter;
    if (type == "Info*") return bits_of(&info_);
    if (type == "Info") return bits_of(info_);
    if (type.ends_with('*')) {
      auto& values = arrays_.emplace_back().values;
      const int start = type.ends_with("void*") || type.ends_with("int*") ? scene_.misalignment : 0;
      std::iota(values.begin() + start, values.end(), 0);
      return bits_of(&values[start]);
    }
    if (name == "trans_a" || name == "op_a") return scene_.operation;
    if (name == "copy_values") return 1;
    for (const char* choice : {"type", "trans", "op_", "base", "alg", "policy"}) {
      if (has_piece(name, choice)) return 0;
    }
    // Nobody looks into the backend's objects.
    return kSideOfMatrix;
  }

  const OpenedLibrary& library_;
  const RowScene& scene_;
  faults::Statuses& ok_;
  void* info_ = nullptr;
  std::deque<Numbers> arrays_;
};

// The newest generation before the backend's for which the row is translated, or 0.
int newest_translated(const FunctionRow& row, const Library& library) {
  const bool is_answered = row.route == Route::kAnswer;
  // These only pass a value on, or make what the backend itself destroys.
  const std::string_view name = row.name;
  if (name.find("Get") != std::string_view::npos ||
      (name.find("Create") != std::string_view::npos && !name.ends_with("Info")))
    return 0;
  const int last = is_answered || row.rebuilt_since != 0 ? row.last : row.upgraded_through;
  int newest = 0;
  for (const Generation generation : generations_of(library)) {
    if (row.exists_in(generation.number) && generation.number <= std::min(last, 110))
      newest = generation.number;
  }
  return newest;
}

class FaultsInRows : public testing::TestWithParam<RowScene> {};
INSTANTIATE_TEST_SUITE_P(Of, FaultsInRows,
                         testing::Values(RowScene{"Cusparse", &cusparse::kLibrary},
                                         RowScene{"CusparseConjugatedAndMisaligned",
                                                  &cusparse::kLibrary, 2, 1},
                                         RowScene{"CusparseWideWithScalarsOnTheGpu",
                                                  &cusparse::kLibrary, 0, 0, 1, 1'500'000},
                                         RowScene{"Cusolver", &cusolver::kLibrary}),
                         testing::PrintToStringParamName());

TEST_P(FaultsInRows, GiveAStatusLeakNothingAndLeaveTheNextCallWorking) {
  const RowScene& scene = GetParam();
  const Library& posed = *scene.library;
  std::string said;
  for (const Generation generation : generations_of(posed)) {
    std::vector<FunctionId> rows = rows_in(generation);
    std::erase_if(rows, [&](FunctionId id) {
      return newest_translated(row_of(id), posed) != generation.number;
    });
    if (rows.empty()) continue;
    const Variables variables = {{backend_variable(posed), fake_folder({&posed, 120})},
                                 {"CUDNN_SHIM_LOG", "off"}};
    said += over_fake(9, variables, [&] {
      const OpenedLibrary library(generation, files_of(generation));
      faults::watch_with_driver(shim_library(generation));
      script_backend_of_rows(scene);
      void* handle = nullptr;
      ASSERT_EQ(
          library.call<int>(
              &posed == &cusparse::kLibrary ? ids::cusparseCreate : ids::cusolverDnCreate, &handle),
          0);
      std::vector<faults::Story> stories;
      stories.reserve(rows.size());
      for (const FunctionId id : rows)
        stories.push_back(
            {concat(row_of(id).name, " of ", generation),
             [&, id](faults::Statuses& ok) { RowStory(library, scene, ok).tell(id); }});
      // ormqr then reports by itself whether the program's work area will do.
      faults::sweep(stories, {"mqr_bufferSize"}, faults::step_in("TEST_FAULT_STEP", 5));
    });
  }
  faults::expect_faults_in(said);
}

}  // namespace
}  // namespace cudnn_shim::test
