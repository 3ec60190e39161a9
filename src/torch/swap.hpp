// What it takes to give an environment another torch, in the order of its steps.
#pragma once

#include "catalog/torch.hpp"
#include "fetch/arrival.hpp"
#include "files/writing.hpp"
#include "torch/sharing.hpp"
#include "util/progress.hpp"

namespace zludapack::torch {

// Which torch an environment should have. Nothing here reads the disk or the network.

/// What an app's packages ask of torch, torchvision or torchaudio.
struct Demand {
  Strings any_of;  ///< requirements, such as "torch>=2.8"
  std::string by;  ///< the package that asks, or empty for the app itself

  bool operator==(const Demand&) const = default;
};

struct TorchQuestion {
  std::string request = "auto";  ///< or a version: "2.7.1", "2.7.1+cu118", or "2.7" for its last patch
  std::optional<python::TorchBuild> installed;
  Version python;
  Version card_newest;   ///< empty for no limit; "2.3" allows every 2.3.x
  Version app_least;     ///< empty for no limit
  Version app_prefers;   ///< for an app that has no torch; empty for the newest
  Version card_prefers;  ///< outranks that, and the installed version
  std::vector<Demand> demands;
  std::string app = "the app";
  std::string card = "this card";
};

/// With neither a release nor a problem, torch stays as it is.
struct TorchChoice {
  const catalog::TorchRelease* release = nullptr;  ///< one of the facts' own
  /// By code: `usage` (not a version), `torch-version` (no such build), `torch-python` (none for this
  /// Python), `torch-card` (none for both Python and card), `app-needs-newer-torch` (than the card runs), `torch-app`
  /// (any other need of the app's that none of those meets).
  std::optional<Error> problem;
  /// That a version is past the card's limit or the app's, though it was named or stands in for the app's pin.
  std::string warning;
  const catalog::TorchRelease* nearest = nullptr;  ///< to a demand that none meets
  bool needs_newer = false;                        ///< than that
};

TorchChoice choose_torch(const catalog::TorchFacts& facts, const TorchQuestion& question);

// What is installed in an environment's own site-packages, as pip would see it.

/// One `.dist-info` or `.egg-info`. A broken upgrade can leave two for one package.
struct InstalledPackage {
  std::string name;      ///< normalised
  std::string version;   ///< empty if its metadata is gone
  Strings requirements;  ///< as `Requires-Dist` spells them
  std::string info;      ///< its name in site-packages
};

std::vector<InstalledPackage> read_packages(const python::Environment& env);

/// The fewest paths that hold these packages, from the environment's root and spelled as on disk: each folder of
/// site-packages that no other package has a file in, and single files elsewhere. All exist, and none lies in another.
/// A package with no RECORD, or with no metadata at all, is found by the names that such a package has.
std::vector<RelPath> paths_of_packages(const python::Environment& env, const std::vector<InstalledPackage>& installed,
                                       const Strings& names);

struct WantedWheel {
  std::string package;  ///< normalised
  std::string version;  ///< with its label, as in "2.7.1+cu118"
  bool is_companion = false;
  std::optional<catalog::WheelPin> pin;  ///< a companion always has one
  bool is_source = false;
  bool is_part = false;
};

/// A package that stays, and asks for another version of one that comes.
struct Objection {
  std::string package;
  std::string version;
  std::string requirement;  ///< such as "torch>=2.8"
};

struct TorchSwap {
  std::vector<WantedWheel> wheels;  ///< torch first, if that comes
  std::vector<InstalledPackage> replaced;
  std::vector<InstalledPackage> extensions;  ///< built for the old torch; nothing takes their place
  std::vector<Objection> objections;

  bool brings_torch() const { return wheels.at(0).package == "torch"; }
  /// The names for `paths_of_packages`: the wheels' and the extensions'.
  Strings leaving() const;
};

struct SwapQuestion {
  const catalog::TorchFacts& facts;
  Version python;
  std::vector<InstalledPackage> installed;
  std::string gfx;                   ///< of the card, if that is known
  std::optional<Strings> app_needs;  ///< those of torchvision and torchaudio that it needs, if that is known
  bool has_companions = true;        ///< false where uv installs them with the app's packages
};

/// Reads neither disk nor network. Throws if a companion is needed that no `[[wheel]]` pins for this Python.
TorchSwap choose_packages(const SwapQuestion& question, const catalog::TorchRelease& release);

/// A package round torch that does not fit it.
struct Misfit {
  InstalledPackage package;
  std::string wanted;            ///< such as "numpy<2"
  bool only_lacks_cuda = false;  ///< it is the right version, built for the CPU
};

/// None for a torch that the catalogue does not have.
std::vector<Misfit> find_misfits(const catalog::TorchFacts& facts, const std::string& torch,
                                 const std::vector<InstalledPackage>& installed);
/// The parts of that torch that are absent, or of another version.
std::vector<WantedWheel> lacking_parts(const SwapQuestion& question, const std::string& torch);

/// The swap that replaces those alone, and adds what the app needs and lacks. Nothing if there is none.
std::optional<TorchSwap> choose_refitting(const SwapQuestion& question, const std::string& torch);

// A package's page on a PEP 503 index: one `<a href="FILE#sha256=HEX">` for each file.

struct IndexedWheel {
  std::string name;
  std::string url;  ///< absolute, without its fragment
  std::optional<Digest> sha256;
  /// Otherwise the hash is the page's, and is worth only as much as the way that the page came.
  bool is_pinned = false;
};

/// `index` may or may not end in a slash.
std::string index_page_url(const std::string& index, const std::string& package);
/// For a mirror that is one page of all its wheels.
std::string flat_page_url(const std::string& index);
bool lists_wheels(std::string_view page);
/// The newest version on a package's page that has a wheel for this Python, without its label.
std::optional<std::string> newest_listed(std::string_view page, const std::string& page_url, const Version& python);

/// The wheel that suits this Python best; a pinned one comes first. `page_url` is where the page was found, after any
/// redirect. Throws `wheel-missing` if the page has none.
IndexedWheel find_wheel(std::string_view page, const std::string& page_url, const WantedWheel& wanted,
                        const Version& python, const catalog::TorchFacts& facts);

// Lays wheels out in a folder of their own, from where a few renames put them into an environment.

/// The files that installing a wheel gives, by their paths from the environment's root. Their hashes are those that
/// its RECORD promises, and none has been read yet.
struct LaidOutWheel {
  std::string name;
  WantedWheel wanted;
  FileSet files;
  /// Null once the wheel is verified. Until then, nothing vouches even for those hashes.
  std::shared_ptr<fetch::Arrival> arrival;
};

/// Throws unless it is the wanted one inside, too.
LaidOutWheel open_wanted_wheel(const Bytes& wheel, const std::string& name, const WantedWheel& wanted);

/// Writes or links its files below a folder of the writer, each checked against its hash, and leaves the wheel
/// verified. Returns false if the verified wheel is not what had been arriving: what was written is then of no use.
[[nodiscard]] bool stage_wheel(LaidOutWheel& wheel, const Lenders& lenders, TreeWriter& writer, const RelPath& folder,
                               Reporter& reporter);

/// The fewest renames that put files in place: whole folders of site-packages, and single files in a folder that stays
/// and outside site-packages. `leaving` is what will have been moved out of `root` by then.
std::vector<RelPath> fewest_moves(const std::vector<FileRecord>& files, const Path& root,
                                  const std::vector<RelPath>& leaving);

}  // namespace zludapack::torch
