// The prediction of what loads, against the real loader.
#include "capability/startup/links.h"

#include <random>

#include "support/text.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;

constexpr int kLibraries = 5;
constexpr int kFolders = 3;

// Each library needs some of the later ones, and has a build of its own in some of the folders.
class RandomTree {
 public:
  explicit RandomTree(unsigned seed) : random_(seed) {
    for (int i = kLibraries; i-- > 0;) {
      link_only_.insert(link_only_.begin(), make_library(root() / "link" / soname(i), ""));
      for (int folder = 0; folder < kFolders; ++folder) {
        if (draw(3) > 0) make_library(root() / concat("f", folder) / soname(i), "", flags(1));
      }
    }
    Words words = flags(0);
    words.push_back(link_only_.front());
    make_program(program(), "int main(void) { return 0; }", words);
  }

  Path root() const { return scratch_.path(); }
  Path program() const { return root() / "bin/program"; }

  // Entries are absolute, relative to f0, or empty.
  std::string some_folders(bool may_use_origin) {
    std::vector<std::string> entries;
    for (int count = draw(3); count-- > 0;) {
      const std::string folder = concat("f", draw(kFolders));
      const std::string spellings[] = {root() / folder, "../" + folder,
                                       may_use_origin ? "$ORIGIN/../" + folder : ""};
      entries.push_back(spellings[draw(3)]);
    }
    return join(entries, ":");
  }

 private:
  static std::string soname(int index) { return concat("libtree", index, ".so"); }
  int draw(int end) { return std::uniform_int_distribution(0, end - 1)(random_); }

  Words flags(std::size_t first_needed) {
    Words words;
    for (std::size_t i = first_needed; i < link_only_.size(); ++i) {
      if (draw(2) == 0) words.push_back(link_only_[i]);
    }
    std::shuffle(words.begin(), words.end(), random_);
    if (const std::string folders = some_folders(true); !folders.empty())
      words.push_back(
          concat("-Wl,--", draw(2) == 0 ? "enable" : "disable", "-new-dtags,-rpath,", folders));
    return words;
  }

  ScratchFolder scratch_;
  std::mt19937 random_;
  Words link_only_;
};

// By soname, up to the first that is missing: the loader would stop there.
using Loaded = std::vector<std::pair<std::string, Path>>;

void note(Loaded& loaded, const std::string& soname, const Path& file) {
  if (soname.starts_with("libtree") && (loaded.empty() || !loaded.back().second.empty()))
    loaded.emplace_back(soname, file.empty() ? file : fs::canonical(file));
}

TEST(Links, AreThoseOfTheRealLoaderInRandomTrees) {
  std::size_t found = 0;
  for (unsigned seed = 0; seed < 8; ++seed) {
    RandomTree tree(seed + 8 * GTEST_FLAG_GET(random_seed));
    Process process;
    process.executable = tree.program();
    process.working_folder = tree.root() / "f0";
    fs::create_directory(process.working_folder);
    for (int trial = 0; trial < 12; ++trial) {
      const std::string path = tree.some_folders(false);
      process.environment.set("LD_LIBRARY_PATH", path);
      Loaded predicted;
      for (const Link& link : links_of(tree.program(), LibrarySearch(process)))
        note(predicted, link.soname, link.file);

      Loaded real;
      const Outcome outcome =
          run_program({"env", "-C", process.working_folder, "LD_TRACE_LOADED_OBJECTS=1",
                       "LD_LIBRARY_PATH=" + path, tree.program()});
      for (const std::string& line : split(outcome.out, "\n")) {
        // "NAME => FILE (ADDRESS)", "NAME => not found", or "NAME (ADDRESS)" for the working
        // folder.
        const Words words = split(line, " \t");
        const std::string file = words[1] == "=>" ? words[2] : words[0];
        note(real, words[0], file == "not" ? Path() : process.working_folder / file);
      }
      ASSERT_EQ(predicted, real) << "seed " << seed << ", LD_LIBRARY_PATH=" << path;
      found += real.size() - 1;
    }
  }
  EXPECT_GT(found, 20U);
}

// As cuDNN opens its parts and engines, and cuFFT its nvJitLink.
TEST(Links, ThatALibraryOpensLaterAreThoseOfTheRealLoader) {
  std::size_t found = 0;
  for (unsigned seed = 0; seed < 6; ++seed) {
    RandomTree tree(seed + 6 * GTEST_FLAG_GET(random_seed));
    const auto flag = [&tree](const char* tags) {
      return concat("-Wl,--", tags, "-new-dtags,-rpath,/nowhere:", tree.some_folders(true));
    };
    const Path opener = make_library(tree.root() / "bin/libopener.so", R"(
        #include <dlfcn.h>
        int open_later(char* name) { char*** part = dlopen(name, 1); return puts(part ? (char*)part[1] : "/"); })",
                                     {flag(seed % 2 == 0 ? "enable" : "disable")});
    Process process;
    process.executable =
        make_program(tree.root() / "bin/host",
                     "int main(int count, char** words) { return !open_later(words[1]); }",
                     {opener, flag(seed % 3 == 0 ? "enable" : "disable") + ":$ORIGIN"});
    process.working_folder = tree.root() / "f0";
    fs::create_directory(process.working_folder);
    for (int trial = 0; trial < 6; ++trial) {
      process.environment.set("LD_LIBRARY_PATH", tree.some_folders(false));
      const LibrarySearch search(process);
      // The last of the tree needs no other.
      const Path predicted = search.find("libtree4.so", search.linkage_of(opener));
      const Outcome outcome =
          run_program({"env", "-C", process.working_folder, process.executable, "libtree4.so"},
                      process.environment.variables());
      EXPECT_EQ(fs::canonical(predicted.empty() ? "/" : predicted),
                fs::canonical(process.working_folder / trim(outcome.out)))
          << "seed " << seed << ", trial " << trial;
      found += predicted.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(found, 5U);
}

// With another release's folder first on the library path, or last.
TEST(Links, OfNvidiasOwnFilesAreThoseOfTheRealLoader) {
  struct Case {
    const char* release;
    const char* soname;
    const char* rival;
    const char* opened;  // the part that cudnnGetVersion needs
  };
  if (real_cudnn_folder("cuda13").empty()) GTEST_SKIP() << "needs packaging/install-real-cudnn.sh";
  for (const auto& [release, soname, rival, opened] :
       {Case{"9.19.0", "libcudnn.so.9", "9.10.2", "graph"},
        {"8.9.7", "libcudnn.so.8", "9.10.2", "ops_infer"},
        {"cuda12", "libcusolver.so.11", "8.9.7", nullptr},
        {"cuda13", "libcusolver.so.12", "9.19.0", nullptr}}) {
    const Path own = real_cudnn_folder(release);
    const Path other = real_cudnn_folder(rival);
    for (const std::string& path : {concat(other, ":", own), concat(own, ":", other)}) {
      Process process;
      process.environment.set("LD_LIBRARY_PATH", path);
      const LibrarySearch search(process);
      std::vector<Link> links = links_of(own / soname, search);
      if (opened != nullptr)
        links.push_back(
            {soname,
             part_found_by(own / soname, parse_library_name(soname)->generation, opened, search),
             {}});
      const std::string loaded =
          run_program({host_file("opening_host"), own / soname, "cudnnGetVersion"},
                      {{"LD_LIBRARY_PATH", path}, {"LD_DEBUG", "libs"}, {"OPENING_MODE", "1"}})
              .err;
      std::erase_if(links, [](const Link& link) { return !is_nvidia_library(link.soname); });
      EXPECT_GE(links.size(), opened != nullptr ? 1U : 3U);
      for (const Link& link : links)
        EXPECT_THAT(loaded, HasSubstr(concat("calling init: ", link.file, "\n"))) << path;
    }
  }
}

}  // namespace
}  // namespace cudnn_shim::test
