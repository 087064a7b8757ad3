// A program, a folder or an environment, read and never run.
#pragma once

#include <list>
#include <map>

#include "capability/startup/links.h"
#include "shimcheck/scan/archives.h"
#include "shimcheck/scan/binary.h"
#include "shimcheck/scan/target.h"

namespace cudnn_shim::shimcheck {

// One file's need of a library of the catalogue.
struct Use {
  const Binary* user;
  Generation generation;  // unknown when nothing tells
  std::string name;       // the file name that it asks for
  bool is_linked;         // or else opened at run time
  Path file;              // what it would get without the shim; empty for nothing
};

// A file that uses CUDA, and that the program can do without.
struct SetAside {
  const Binary* binary;
  std::string why;
  bool is_variant;  // of another file, which does its work
};

class Survey {
 public:
  enum class Reach {
    kAll,
    kChangeable,  // neither inner bundles nor archives
    kQuick,       // neither archives nor the projects that are installed as editable
  };

  // Throws UsageError if the target is neither a binary nor a folder.
  Survey(Target target, const Environment& environment, Reach reach = Reach::kAll);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const Path& root() const { return target_.root; }
  bool is_folder() const { return is_folder_; }
  bool is_image() const { return !target_.image.empty(); }
  // What is started; empty where that is not plain.
  const Path& entry() const { return target_.entry; }
  // What to give another command for the same target.
  Path target_name() const;
  // As it would be in the program, with nothing loaded yet.
  const Process& process() const { return process_; }

  // Of NVIDIA's files, only those that the program's own need.
  const std::vector<const Binary*>& in_use() const { return in_use_; }
  const std::vector<SetAside>& set_aside() const { return set_aside_; }
  const std::list<Binary>& binaries() const { return binaries_; }
  const std::vector<Use>& uses() const { return uses_; }
  // What the files in use are linked to, where that is NVIDIA's or is not found.
  const std::vector<Link>& links() const { return links_; }
  // Every file and link by name.
  const std::multimap<std::string, Path>& libraries() const { return libraries_; }
  // Sentences on what could not be read or followed.
  const std::vector<std::string>& unseen() const { return unseen_; }
  // The same for what matters only if all of the program's GPU work might be in there.
  const std::vector<std::string>& hiding_places() const { return hiding_places_; }
  const Archives& archives() const { return archives_; }
  bool uses_cuda() const;
  const std::vector<Path>& inner_bundles() const { return inner_bundles_; }

  const std::vector<const Binary*>& programs() const { return programs_; }
  // Those that name the soname as a library that they need.
  const std::vector<const Binary*>& linkers_of(const std::string& soname) const {
    return linkers_[soname];
  }
  const Binary* binary_at(const Path& file) const;

  // All that loading the file brings in.
  const std::vector<Link>& closure_of(const Path& file) const;

  std::string shown(const Path& file) const;
  // The text with the root left out of the paths in it.
  std::string shortened(std::string text) const;

 private:
  void read_folders(Reach reach);
  void read_archive(const Path& file, int depth = 0);
  const Binary* keep(Binary binary);
  const Binary* add(const Path& file);
  void find_entry();
  void imagine_process(const Environment& environment);
  void note_hiding_places();

  Path resolve(const std::string& name, const Binary& user) const;
  Path resolve_link(const std::string& soname, const Binary& user) const;
  std::vector<Link> links_needed_by(const Binary& user) const;
  void follow_links();

  void note_uses(const Binary& user, const Library& library);
  Generation guess_generation(const Binary& user, const Library& library) const;

  Target target_;
  bool is_folder_;
  Archives archives_;
  Process process_;
  std::optional<LibrarySearch> search_;
  std::list<Binary> binaries_;
  std::map<Path, const Binary*> by_path_;
  std::map<std::pair<dev_t, ino_t>, const Binary*> by_identity_;
  std::multimap<std::string, Path> libraries_;
  mutable std::map<Path, std::vector<Link>> closures_;
  std::vector<const Binary*> in_use_;
  std::vector<SetAside> set_aside_;
  std::vector<Use> uses_;
  std::vector<Link> links_;
  std::vector<const Binary*> programs_;
  mutable std::map<std::string, std::vector<const Binary*>> linkers_;
  std::set<std::string> runtimes_;  // the names of those that are linked
  std::vector<std::string> unseen_;
  std::vector<std::string> hiding_places_;
  std::vector<Path> inner_bundles_;
};

}  // namespace cudnn_shim::shimcheck
