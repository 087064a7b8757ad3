// Checks that what a candidate needs from other libraries is there, in this process.
#pragma once

#include <map>
#include <string>

#include "capability/search/candidate.h"
#include "capability/search/places.h"

namespace cudnn_shim {

class DependencyCheck {
 public:
  // `places` are tried when the loader would not find a library by itself, or only one that is not
  // trusted. Without any, nothing is being chosen, and the loader's choice stands.
  DependencyCheck(const LibrarySearch& search, std::vector<Place> places)
      : search_(search), places_(std::move(places)) {}

  // What one of the candidate's libraries is linked to, and what those that must be opened by path
  // are linked to in turn. Throws BadFile if it could not load.
  void check_linked(const ElfFile& library, Candidate& candidate);

  // A library that the candidate opens by name. Returns whether it is installed. Throws BadFile if
  // it would get one that is not trusted.
  bool check_opened(const std::string& soname, const Linkage& requester,
                    Candidate& candidate) const;

 private:
  struct Location {
    Path file;
    bool is_opened_by_path = false;
    std::string objection{};  // to a file that was passed over
  };

  // `chain` holds the dependencies that have led to this library, which is the last of them.
  void check_needs(const ElfFile& library, std::vector<Path>& chain, Candidate& candidate);
  void preload(const Path& file, std::vector<Path>& chain, Candidate& candidate);
  Location locate(const std::string& soname, const Linkage& requester,
                  const Candidate& candidate) const;
  std::string objection_to_dependency(const Path& file, const Candidate& candidate) const;
  bool defines(const Path& library, const std::string& version);

  const LibrarySearch& search_;
  std::vector<Place> places_;
  std::map<Path, std::vector<std::string>> versions_;
};

}  // namespace cudnn_shim
