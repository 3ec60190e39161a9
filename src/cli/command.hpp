#pragma once

#include "cli/options.hpp"
#include "wizard/wizard.hpp"

namespace zludapack::cli {

/// A command's result, in both of its forms.
struct Reply {
  Json json = Json::object();
  report::Lines lines;
  /// Printed as it is, in place of the lines: for output that a program reads.
  std::string script;
  /// Exit code 1.
  bool found_problem = false;
  /// For a command that has results to show although it failed.
  std::optional<Error> error;
};

/// A command owns its options.
class Subcommand : public Interface {
 public:
  virtual Help help() const = 0;
  /// Binds the flags to the members, which hold checked values by the time of `run`.
  virtual void declare(Flags& flags) = 0;
  virtual Reply run(const OutputOptions& output, Reporter& reporter) const = 0;
};

using MakeCommand = std::unique_ptr<Subcommand>();
MakeCommand setup_command, install_command, warm_command, doctor_command, status_command, repair_command,
    rollback_command, uninstall_command, prune_command, update_command, detect_command, cache_command, licenses_command;
MakeCommand pack_command, matrix_command, unpack_command, verify_command, list_command, fetch_command, pin_command,
    env_command;

/// What `setup` would go by with those flags.
wizard::WizardSettings settings_of_setup(const Strings& flags);

// The objects that the JSON of several commands has.
Json error_json(const Error& error);
Json findings_json(const assess::Problems& problems, report::Audience audience = report::Audience::User);
/// Only the errors and the warnings.
Json problems_json(assess::Problems problems, report::Audience audience = report::Audience::User);
/// Null if nothing is installed.
Json installed_json(const components::Step* step);
Json app_json(const bundle::ShippedApp& app);
Json start_check_json(const operations::StartResult& result);
/// The changes to the files and the packages. The command adds its own last words.
Reply reply_to_change(const operations::ChangeResult& result, const operations::Workspace& workspace,
                      const OutputOptions& output);

}  // namespace zludapack::cli
