#pragma once

#include <map>

#include "util/toml.hpp"
#include "util/version.hpp"

namespace zludapack::catalog {

/// The oldest torch that an app runs on, once it is past one of its versions.
struct TorchNeed {
  Version after;  ///< empty for every version; "0.33" is not passed by 0.33.2
  Version least;
};

struct BackendFlags {
  Strings added;
  Strings one_of;
  Strings harmful;
};

/// A manifest's `[[profile]]`: how to know an app, and how to start it. docs/manifest.md describes the keys.
/// Paths are relative to the folder of the app's code.
struct Profile {
  std::string name;
  Strings scripts;  ///< the first that is there starts the app
  Strings files;    ///< all of these are there too
  std::string link;
  std::vector<Strings> first_run;  ///< the commands that give the app a Python
  Strings own_zluda;               ///< the command that starts it on a ZLUDA of its own, if it brings one

  Version python{"3.11"};                    ///< the one to give it, if it has none
  Strings requirements{"requirements.txt"};  ///< what uv then installs
  Strings extra_packages;                    ///< requirements that those files lack
  Strings skipped_packages;                  ///< those that they name, and that it does without
  bool needs_git = false;

  Strings packages;         ///< those of torchvision and torchaudio that it needs
  Strings listed_packages;  ///< those that it needs only while its requirements.txt names them
  Version torch;            ///< the one that it was made for
  std::vector<TorchNeed> torch_needs;
  std::string version_file;
  std::string work = "all";  ///< for `warm`
  Strings check_modules;     ///< for the start check, where the script leads to them only once the app runs

  // The hook alone goes by these.
  Strings flag_files;
  std::map<std::string, BackendFlags> flags;  ///< by backend
  Strings launcher_flags;
  Strings embedded_flags;
  std::string python_flag;
  std::string flags_variable;
  std::map<std::string, std::string> variables;  ///< set unless the user has set them

  Strings off_card_flags;
  Strings embedded_options;  ///< for an embedded Python itself
  Strings settings;          ///< batch files that only set variables
  std::string start_script;  ///< the batch file that holds the user's flags, and starts the app

  std::string users_text;  ///< its table as TOML, if it is the user's own
};

std::vector<Profile> read_profiles(const std::vector<TomlValue>& manifests, bool is_first_users);
Profile parse_users_profile(const std::string& text);

}  // namespace zludapack::catalog
