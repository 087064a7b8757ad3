#include <gmock/gmock.h>
#include <lz4.h>
#include <zstd.h>

#include <cstring>

#include "code/embedded_code.h"
#include "code/ptx/program.h"
#include "tests/shim/jit/samples.h"

namespace cudnn_shim::ptx {
namespace {

using namespace test::samples;
using test::kPtxHeader;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Kind = Statement::Kind;

SymbolId piece_of(const Program& program, const char* kernel) {
  return program.piece_of(program.find(kernel, Kind::kKernel).value());
}

bool are_tied(const std::string& declarations, const std::string& first,
              const std::string& second) {
  const Program program({kPtxHeader + declarations + kernel("a", first) + kernel("b", second)});
  return piece_of(program, "a") == piece_of(program, "b");
}

TEST(Cutter, GivesAKernelWhatItReachesAndItsVariablesAddresses) {
  const Program program({kVariables});
  const Piece piece = program.cut(piece_of(program, "increment"));
  ASSERT_THAT(piece.moved, testing::ElementsAre(program.find("counter", Kind::kVariable)));
  EXPECT_THAT(piece.objects[0],
              AllOf(testing::StartsWith(kPtxHeader), HasSubstr(") count()"),
                    HasSubstr("ld.global.u64 counter, [" + Program::address_holder(piece.moved[0])),
                    Not(HasSubstr("= 40")), Not(HasSubstr("plain")), Not(HasSubstr("factors"))));
}

TEST(Cutter, TiesKernelsThroughWhatCannotBeMoved) {
  const std::string load = "ld.global.u32 %result, [v];";
  EXPECT_FALSE(are_tied(".global .u32 v;\n", load, load));
  EXPECT_FALSE(are_tied(".shared .u32 v;\n", "ld.shared.u32 %y, [v];", "ld.shared.u32 %y, [v];"));
  EXPECT_FALSE(
      are_tied(".const .u32 v;\n", "ld.const.u32 %y, [v];", "// v\n/* v */ .pragma \"v\";"));
  for (const char* declaration :
       {".const .u32 v;", ".global .attribute(.managed) .u32 v;", ".global .v2 .u32 v;",
        ".global .align 512 .u32 v;", ".global .u32 v[2][2];", ".global .f32 v = 1.5;",
        ".global .u32 v = 010;", ".global .u32 v = 1 + 2;", ".extern .global .u32 v;",
        ".global .u32 v;\n.global .u64 p = generic(v);",
        ".global .u32 v;\n.func f(.param .u32 v) { ret; }"})
    EXPECT_TRUE(are_tied(declaration, load, load)) << declaration;
  for (const char* use :
       {"mov.u64 %address, v+4;", "mov.u32 %y, v;", "ld.global.u32 %y, v[1];", "{ .reg .b32 v; }"})
    EXPECT_TRUE(are_tied(".global .u32 v[2];", load, use)) << use;
  EXPECT_TRUE(are_tied(function(".func (.param .b32 value) f", ".global .u32 own;"),
                       direct_call("f"), direct_call("f")));
}

TEST(Cutter, TiesWhoeverTakesAFunctionsAddressToWhoeverCallsOne) {
  const std::string f = function(".func (.param .b32 value) f", "");
  EXPECT_TRUE(are_tied(f, "mov.u64 %address, f;", kCallAtAddress));
  EXPECT_FALSE(are_tied(f, ".loc 1 2 3\n@!%p call.uni f;", kCallAtAddress));
}

TEST(Cutter, ReadsInitialValues) {
  const auto bytes_of = [](const std::string& declaration) {
    const Program program({kPtxHeader + declaration});
    const Contents& contents = *program.moved_contents(program.find("v", Kind::kVariable).value());
    return contents.first_bytes + std::string(contents.size - contents.first_bytes.size(), '_');
  };
  EXPECT_EQ(bytes_of(".global .s16 v[3] = {-1, 0x4142};"),
            "\xFF\xFF"
            "BA__");
  EXPECT_EQ(bytes_of(".visible .global .align 4 .f32 v = 0f41424344;"), "DCBA");
  EXPECT_EQ(bytes_of(".const .f64 v=0d4142434445464748;"), "HGFEDCBA");
  EXPECT_EQ(bytes_of(".global .b8 v [ 2 ] ;"), "__");
}

TEST(Cutter, KeepsEachObjectsPrivateNamesApart) {
  const Program program(kRelocatable);
  EXPECT_EQ(program.cut(piece_of(program, "call_own")).objects[0], "");
  const Piece piece = program.cut(piece_of(program, "call_other"));
  EXPECT_THAT(piece.objects[0],
              AllOf(HasSubstr(") own()"), HasSubstr(") add()"), Not(HasSubstr("eight"))));
  EXPECT_THAT(piece.objects[1], AllOf(HasSubstr(".extern .func"), Not(HasSubstr("own"))));
}

TEST(Cutter, RefusesWhatItDoesNotUnderstand) {
  for (const std::string& text :
       {std::string("\x7F"
                    "ELF"),
        std::string(".version 6.0\n.target sm_52, debug\n"), kPtxHeader + ".alias a, b;",
        kPtxHeader + ".global .u32 a, b;", kPtxHeader + ".global .u32 a<2>;",
        kPtxHeader + ".entry a() {", kPtxHeader + "/* open",
        kPtxHeader + kernel("a", "") + kernel("b", "mov.u64 %address, a;")})
    EXPECT_THROW(Program({text}), NotUnderstood) << text;
}

std::string compressed_image(const std::string& text, std::uint64_t flag,
                             const std::string& options) {
  std::string packed(text.size() + 64, '\0');
  packed.resize(flag == fat_binary::kZstdFlag
                    ? ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1)
                    : LZ4_compress_default(text.data(), packed.data(), text.size(), packed.size()));
  std::string image = test::ptx_image(options + packed);
  auto& header = *reinterpret_cast<fat_binary::LongImageHeader*>(image.data());
  header.header_size += options.size();
  header.payload_size -= options.size();
  header.flags |= flag;
  header.compressed_size = packed.size();
  header.plain_size = text.size();
  return image;
}

TEST(EmbeddedCode, TakesTheNewestPtxThatRunsAndKeepsItsOptions) {
  for (const std::uint64_t flag : {fat_binary::kLz4Flag, fat_binary::kZstdFlag}) {
    test::EmbeddedCode embedded(test::fat_binary(test::ptx_image("older", 35) +
                                                 compressed_image(kVariables, flag, "-fmad=0 ") +
                                                 test::ptx_image("too new", 100)));
    const auto code = cudnn_shim::EmbeddedCode::needing_compilation(embedded.wrapper(), {9, 0});
    ASSERT_TRUE(code);
    EXPECT_THAT(code->texts(), testing::ElementsAre(kVariables));
    const cudnn_shim::EmbeddedCode::Rewritten rewritten(*code, {"new text"});
    EXPECT_THAT(cudnn_shim::EmbeddedCode::needing_compilation(rewritten.wrapper(), {9, 0})->texts(),
                testing::ElementsAre("new text"));
    EXPECT_STREQ(rewritten.wrapper()->module + 96, "-fmad=0 new text");
    EXPECT_FALSE(cudnn_shim::EmbeddedCode::needing_compilation(embedded.wrapper(), {3, 0}));
  }
}

}  // namespace
}  // namespace cudnn_shim::ptx
