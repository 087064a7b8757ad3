// cuDNN, whose calls go through a hub, has every_function_test.cpp.
#include "capability/elf/elf_file.h"
#include "support/settings.h"
#include "tests/harness/child.h"
#include "tests/harness/rows.h"

namespace cudnn_shim::test {
namespace {

void expect_plain_rows_to_arrive(Generation generation, Generation backend) {
  const OpenedLibrary shim(generation, files_of(generation));
  for (const FunctionId id : rows_in(generation)) {
    const FunctionRow& row = row_of(id);
    if (row.route == Route::kAnswer || generation.number <= row.upgraded_through ||
        !row.exists_in(backend.number))
      continue;
    recorder().calls.clear();
    Bits sent = distinct_arguments();
    call_row(shim, id, sent);
    ASSERT_EQ(recorder().calls.size(), 1U) << row.name;
    EXPECT_TRUE(recorder().calls[0].id == id && recorder().calls[0].arguments == sent) << row.name;
  }
}

TEST(Forwarding, BringsEveryPlainFunctionOfEveryGenerationIntact) {
  for (const Generation generation : all_generations()) {
    const Library& library = *generation.library;
    if (&library == &cudnn::kLibrary || !library.has_backend) continue;
    SCOPED_TRACE(generation.text());
    const Generation newest{&library, library.generations.back().number};
    // Where the fake cannot serve, the real releases that can have tests of their own.
    if (const auto objection = library.objection_to_standing_in;
        objection == nullptr || objection({13}, generation.number, std::nullopt).empty())
      over_fake(9, {{backend_variable(library), fake_folder(newest)}},
                [&] { expect_plain_rows_to_arrive(generation, newest); });
    // The main file has its parts' functions too, and the marker.
    EXPECT_EQ(ElfFile(shim_library(generation)).exported_names().size(),
              rows_in(generation).size() + 1);
  }
}

}  // namespace
}  // namespace cudnn_shim::test
