// The table of problems. docs/troubleshooting.md has a row for each, and a test holds it against this one.
#pragma once

#include <array>
#include <string_view>

namespace zludapack::inline error {

/// What a problem is about. The views filter by it.
enum class Topic { Folder, Install, Fit, App, Pc, Run };

struct ProblemKind {
  std::string_view name;  ///< stable, for programs
  Topic topic;
  std::string_view heading;  ///< the cause, as the window heads its page
};

inline constexpr auto kProblemKinds = std::to_array<ProblemKind>({
    // The folder that was named
    {"not-found", Topic::Folder, "That file or folder does not exist"},
    {"no-environment", Topic::Folder, "There is no app in this folder"},
    {"several-environments", Topic::Folder, "This folder holds several apps"},
    {"own-zluda", Topic::Folder, "This app brings its own ZLUDA"},
    {"usage", Topic::Folder, "A setting is not valid"},
    {"not-an-app", Topic::Folder, "This folder holds no shipped app"},
    {"not-empty", Topic::Folder, "That folder is not empty"},
    // The install, its torch and its files
    {"interrupted", Topic::Install, "An earlier run was cut off"},
    {"not-installed", Topic::Install, "zludapack has not set this app up"},
    {"requirements-missing", Topic::Install, "The app's packages are not all installed"},
    {"requirements-changed", Topic::Fit, "The app has changed, and needs other packages"},
    {"torch-missing", Topic::Install, "The app has no PyTorch"},
    {"torch-cpu", Topic::Install, "The app's PyTorch is for the CPU only"},
    {"torch-rocm", Topic::Install, "The app has AMD's own PyTorch"},
    {"torch-cuda-unsupported", Topic::Install, "The app's PyTorch is for a CUDA that does not run here"},
    {"torch-linux", Topic::Install, "The app's PyTorch is for Linux"},
    {"torch-conda", Topic::Install, "The app's PyTorch is conda's own"},
    {"torch-replaced", Topic::Install, "PyTorch was reinstalled, which took ZLUDA out of it"},
    {"file-missing", Topic::Install, "A file is missing"},
    {"file-changed", Topic::Install, "A file has changed"},
    {"backup-damaged", Topic::Install, "A backup is damaged"},
    {"nvrtc-original-lost", Topic::Install, "One of NVIDIA's files was overwritten"},
    // Whether that torch suits the app and the card
    {"torch-too-old", Topic::Fit, "The app needs a newer PyTorch than it has"},
    {"torch-too-new", Topic::Fit, "Your card cannot run the app's PyTorch"},
    {"app-needs-newer-torch", Topic::Fit, "The app needs a newer PyTorch than your card can run"},
    {"torch-app", Topic::Fit, "The app needs a PyTorch that does not run here"},
    {"device-wheel-missing", Topic::Fit, "PyTorch lacks the part for your card"},
    {"self-test-failed", Topic::Fit, "Your card has failed its self-test"},
    // The app, its Python and its packages
    {"base-python-missing", Topic::App, "The app's Python is gone"},
    {"python-unknown", Topic::App, "The app does not say which Python it needs"},
    {"python-present", Topic::App, "The app has another Python"},
    {"venv-taken", Topic::App, "There is no free name for the app's Python"},
    {"store-python", Topic::App, "The Microsoft Store's Python cannot find ZLUDA"},
    {"hook-disabled", Topic::App, "The start-up hook is turned off"},
    {"wheel-installed", Topic::App, "The app gets ZLUDA from a package already"},
    {"torch-python", Topic::App, "No PyTorch fits the app's Python"},
    {"torch-card", Topic::App, "No PyTorch fits both your card and the app's Python"},
    {"torch-version", Topic::App, "There is no such PyTorch"},
    {"torch-untried", Topic::App, "This PyTorch may not work"},
    {"torch-shared", Topic::App, "Other apps use this PyTorch too"},
    {"torch-unrecorded", Topic::App, "PyTorch has lost the list of its files"},
    {"torch-incomplete", Topic::App, "PyTorch has lost a file"},
    {"torch-companion", Topic::App, "A package that PyTorch needs is missing"},
    {"user-site-torch", Topic::App, "Another PyTorch hides the app's own"},
    {"shared-cache-damaged", Topic::App, "A script has damaged a cache of packages"},
    {"package-unfit", Topic::App, "A package does not fit PyTorch"},
    {"package-objects", Topic::App, "A package asks for another PyTorch"},
    {"package-hidden", Topic::App, "A package is hidden from the app"},
    {"package-not-hidden", Topic::App, "A package cannot work on ZLUDA"},
    {"package-off-card", Topic::App, "A package will not use your card"},
    {"dll-missing", Topic::App, "A DLL is missing"},
    {"dll-damaged", Topic::App, "A DLL is damaged"},
    {"export-missing", Topic::App, "A DLL is of the wrong version"},
    {"requirements-unknown", Topic::App, "It is not clear which packages the app needs"},
    {"requirements-conflict", Topic::App, "The app's packages do not fit together"},
    {"compiler-needed", Topic::App, "One of the app's packages has to be compiled"},
    {"submodule-empty", Topic::App, "A part of the app is missing"},
    {"torch-unused", Topic::App, "This app does not use PyTorch"},
    {"program-missing", Topic::App, "The app needs another program"},
    {"git-missing", Topic::App, "The app needs Git"},
    {"uv-run", Topic::App, "The app's start script undoes the setup"},
    {"off-card-flag", Topic::App, "The app's start script keeps it off your card"},
    {"path-too-long", Topic::App, "The app's folder has too long a path"},
    {"app-unknown", Topic::App, "zludapack does not know how to start this app"},
    {"start-unknown", Topic::App, "The app does not say how it starts"},
    {"start-unchecked", Topic::App, "The app's start could not be checked"},
    {"app-cannot-start", Topic::App, "The app cannot start"},
    {"app-crashed", Topic::App, "The app failed when it last ran"},
    {"newer-zluda", Topic::App, "There is a newer ZLUDA"},
    {"app-moved", Topic::App, "The app has moved away from its Python"},
    {"launcher-taken", Topic::App, "A file of yours has the launcher's name"},
    {"shipped-runtime", Topic::App, "This app has nothing earlier to go back to"},
    // The PC
    {"no-amd-card", Topic::Pc, "This PC's graphics card is not AMD's"},
    {"card-unknown", Topic::Pc, "zludapack does not know your graphics card"},
    {"card-unserved", Topic::Pc, "AMD's own PyTorch does not run on your card"},
    {"variant-unfit", Topic::Pc, "This build of the app is for another graphics card"},
    {"card-changed", Topic::Pc, "Your card has changed"},
    {"gpu-missing", Topic::Pc, "Your card cannot be found"},
    {"igpu-selected", Topic::Pc, "The app would use the processor's graphics"},
    {"driver-missing", Topic::Pc, "AMD's display driver is not installed"},
    {"driver-too-new", Topic::Pc, "This ZLUDA is too old for your display driver"},
    {"driver-incomplete", Topic::Pc, "Your display driver lacks one of its files"},
    {"hip-runtime-missing", Topic::Pc, "Your display driver lacks a part that ZLUDA needs"},
    {"comgr-missing", Topic::Pc, "AMD's compiler is missing"},
    {"hip-sdk-missing", Topic::Pc, "AMD's HIP SDK is missing"},
    {"hip-sdk-mismatch", Topic::Pc, "This ZLUDA needs another HIP SDK"},
    {"hip-sdk-untried", Topic::Pc, "This ZLUDA has not been tried with your HIP SDK"},
    {"several-sdks", Topic::Pc, "This PC has several HIP SDKs"},
    {"amd-terms", Topic::Pc, "AMD's terms have not been accepted"},
    {"rocblas-kernels-missing", Topic::Pc, "The HIP SDK has no kernels for your card"},
    {"bad-kernel-pack", Topic::Pc, "The kernel pack cannot be used"},
    {"kernel-pack-other-sdk", Topic::Pc, "The kernel pack is for another HIP SDK"},
    {"vc-runtime-missing", Topic::Pc, "Microsoft's Visual C++ Redistributable is missing"},
    {"vc-runtime-old", Topic::Pc, "A Visual C++ library is out of date"},
    {"smart-app-control", Topic::Pc, "Windows' Smart App Control blocks PyTorch"},
    {"cold-kernel-cache", Topic::Pc, "Your card has not been prepared yet"},
    {"warm-again", Topic::Pc, "Your card has to be prepared again"},
    {"native-rocm-available", Topic::Pc, "AMD's own PyTorch runs on your card too"},
    {"not-checked", Topic::Pc, "Something could not be checked"},
    {"needs-windows", Topic::Pc, "This works only on Windows"},
    // The self-test
    {"probe-passed", Topic::Run, "Your card computes right answers"},
    {"probe-failed", Topic::Run, "The self-test failed"},
    {"probe-crashed", Topic::Run, "The self-test crashed"},
    {"probe-timeout", Topic::Run, "The self-test took too long"},
    {"probe-wrong-result", Topic::Run, "Your card computes a wrong answer"},
    {"self-test-decided", Topic::Run, "The self-test has adapted PyTorch to your card"},
    {"fast-loses", Topic::Run, "A speed-up is slower on your card"},
    // Downloads, and whether they can be trusted
    {"network", Topic::Run, "A download failed"},
    {"hash-mismatch", Topic::Run, "A download is damaged"},
    {"bad-signature", Topic::Run, "A signature is wrong"},
    {"bad-key", Topic::Run, "A key cannot be used"},
    {"wrong-signer", Topic::Run, "A download is signed by somebody else"},
    {"unpinned", Topic::Run, "A download cannot be verified"},
    {"unverified", Topic::Run, "A file cannot be verified"},
    {"wheel-missing", Topic::Run, "A package cannot be found"},
    {"wrong-wheel", Topic::Run, "The server sent the wrong package"},
    {"pip-failed", Topic::Run, "One of the app's packages could not be installed"},
    {"sdk-layout", Topic::Run, "AMD's installer cannot be unpacked"},
    {"unknown-build", Topic::Run, "There is no such ZLUDA"},
    {"wrong-release", Topic::Run, "This file holds another ZLUDA"},
    // Files that are not what they should be
    {"bad-archive", Topic::Run, "An archive is damaged"},
    {"bad-manifest", Topic::Run, "A manifest has a mistake"},
    {"bad-base", Topic::Run, "This Python cannot be packed"},
    {"bad-channel", Topic::Run, "The app's list of versions is damaged"},
    {"bad-checksums", Topic::Run, "A list of checksums is damaged"},
    {"wrong-channel", Topic::Run, "This update is for another app"},
    {"same-version", Topic::Run, "The app's maker has changed a published version"},
    {"older-version", Topic::Run, "The published version is older than yours"},
    {"bad-app", Topic::Run, "The app that is being packed has a mistake"},
    {"runtime-bundle", Topic::Run, "This file holds a whole app"},
    {"newer-format", Topic::Run, "This needs a newer zludapack"},
    {"state-damaged", Topic::Run, "zludapack's record of this app is damaged"},
    {"unsafe-path", Topic::Run, "A file has a name that is not safe"},
    {"too-large", Topic::Run, "A file is too large"},
    // The system
    {"locked", Topic::Run, "Another zludapack is at work"},
    {"in-use", Topic::Run, "A file is in use"},
    {"still-needed", Topic::Run, "An app still needs this"},
    {"in-the-way", Topic::Run, "Another file has that name"},
    {"linked-path", Topic::Run, "A folder is a link to somewhere else"},
    {"file-unstable", Topic::Run, "A file changed while it was being read"},
    {"access-denied", Topic::Run, "Windows does not allow a change"},
    {"antivirus", Topic::Run, "Your antivirus has blocked a file"},
    {"disk-full", Topic::Run, "There is not enough disk space"},
    {"out-of-memory", Topic::Run, "There is not enough memory"},
    {"system", Topic::Run, "The system reported an error"},
    {"internal", Topic::Run, "zludapack has a bug"},
    {"cancelled", Topic::Run, "Stopped"},
});

/// A row of the table, written as its name. A name that the table lacks does not compile.
class Code {
 public:
  consteval Code(const char* name) {
    while (kProblemKinds.at(row_).name != name) ++row_;
  }

  std::string_view name() const { return kProblemKinds[row_].name; }
  Topic topic() const { return kProblemKinds[row_].topic; }
  std::string_view heading() const { return kProblemKinds[row_].heading; }
  bool operator==(const Code&) const = default;

 private:
  size_t row_ = 0;
};

}  // namespace zludapack::inline error
