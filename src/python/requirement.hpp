// Python's versions, markers and requirements.
#pragma once

#include "util/text.hpp"
#include "util/version.hpp"

namespace zludapack::python {

/// A version as PEP 440 spells and orders them.
struct PackageVersion {
  int epoch = 0;
  Version release;
  std::optional<std::pair<std::string, int>> pre;  ///< "a", "b" or "rc", and its number
  std::optional<int> post;
  std::optional<int> dev;
  Strings local;

  static std::optional<PackageVersion> parse(std::string_view text);
  std::string normal_form() const;
  /// Takes one specifier, such as ">=1.2rc1". Nothing if it makes no sense.
  std::optional<bool> meets(const std::string& specifier) const;

  std::weak_ordering operator<=>(const PackageVersion& other) const;
  bool operator==(const PackageVersion& other) const { return std::is_eq(*this <=> other); }
};

/// What was asked for, by normalised name: of a lock file, and of the one package whose requirement is at hand.
struct Selection {
  Strings groups;
  Strings extras;
  std::string extra;
};

/// Evaluates a PEP 508 marker for that CPython on 64-bit Windows. Throws a usage error if it is malformed.
bool marker_holds(std::string_view marker, const Version& python, const Selection& selection = {});

/// Whether a version meets specifiers such as ">=3.9, !=3.10.*".
bool meets_specifiers(const Version& version, std::string_view specifiers);

/// A line of `Requires-Dist`: `name[extras] (specifiers) ; marker`.
struct Requirement {
  std::string package;  ///< normalised, as the extras are
  Strings extras;
  Strings specifiers;
  std::string marker;

  explicit Requirement(const std::string& text);

  /// For that CPython on Windows, and a package that was asked for with that extra. Not if pip could not read it.
  bool applies(const Version& python, const std::string& extra = "") const;
  bool is_met_by(const std::string& version) const;
  /// The version, if `==` names one whole. Otherwise empty.
  std::string exact_version() const;
  std::string text() const { return package + join(specifiers, ","); }
};

}  // namespace zludapack::python
