#pragma once

#include "cli/command.hpp"

namespace zludapack {

using MakeCommand = std::unique_ptr<Subcommand>();

MakeCommand install_command, setup_command, prune_command, warm_command, doctor_command, status_command, repair_command,
    rollback_command, uninstall_command, detect_command, env_command, pack_command, matrix_command, unpack_command,
    update_command, verify_command, list_command, fetch_command, pin_command, cache_command;

/// In the order of `--help`, which also shows the examples of the first.
inline constexpr std::array kCommands{
    install_command,   setup_command,  warm_command,   doctor_command, status_command, repair_command, rollback_command,
    uninstall_command, prune_command,  detect_command, env_command,    pack_command,   matrix_command, unpack_command,
    update_command,    verify_command, list_command,   fetch_command,  pin_command,    cache_command};

}  // namespace zludapack
