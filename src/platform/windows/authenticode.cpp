#include "platform/installers.hpp"

#include <fmt/format.h>

#include "platform/windows/native.hpp"

// These need windows.h first.
#include <softpub.h>
#include <wintrust.h>

namespace zludapack::inline platform {
namespace {

std::string problem_of(LONG status) {
  switch (status) {
    case TRUST_E_NOSIGNATURE:
      return "has no signature";
    case TRUST_E_BAD_DIGEST:
      return "was changed after it was signed";
    case CERT_E_UNTRUSTEDROOT:
    case CERT_E_CHAINING:
      return "is signed with a certificate that Windows does not trust";
    case CERT_E_REVOKED:
    case CRYPT_E_REVOKED:
      return "is signed with a certificate that was revoked";
    case CERT_E_EXPIRED:
      return "is signed with a certificate that is out of date by this PC's clock";
    default:
      return fmt::format("has a signature that Windows does not accept (error {:#x})", static_cast<DWORD>(status));
  }
}

/// Windows accepts no other chain. Wine does, and only notes its faults.
bool reaches_trusted_root(const CRYPT_PROVIDER_SGNR* signer) {
  return signer != nullptr && signer->pChainContext != nullptr &&
         (signer->pChainContext->TrustStatus.dwErrorStatus &
          (CERT_TRUST_IS_PARTIAL_CHAIN | CERT_TRUST_IS_UNTRUSTED_ROOT)) == 0;
}

std::string leaf_organisation(CRYPT_PROVIDER_SGNR* signer) {
  const CRYPT_PROVIDER_CERT* leaf = WTHelperGetProvCertFromChain(signer, 0);
  if (leaf == nullptr) return "";
  std::string attribute = szOID_ORGANIZATION_NAME;
  std::wstring name(512, L'\0');
  const DWORD size = CertGetNameStringW(leaf->pCert, CERT_NAME_ATTR_TYPE, 0, attribute.data(), name.data(),
                                        static_cast<DWORD>(name.size()));
  return narrow(name.substr(0, size - 1));
}

struct Answer {
  LONG status;
  std::string organisation;
};

Answer ask_windows(const Path& path, DWORD revocation) {
  Handle file;
  const bool opened = patiently([&] {
    file = open_handle(path, GENERIC_READ, kShareAll, OPEN_EXISTING);
    return static_cast<bool>(file);
  });
  if (!opened) throw last_error("open", path);
  const std::wstring name = long_form(path);
  WINTRUST_FILE_INFO subject{.cbStruct = sizeof subject, .pcwszFilePath = name.c_str(), .hFile = file.get()};
  WINTRUST_DATA request{};
  request.cbStruct = sizeof request;
  request.dwUIChoice = WTD_UI_NONE;
  request.fdwRevocationChecks = revocation;
  request.dwProvFlags = revocation == WTD_REVOKE_NONE ? WTD_REVOCATION_CHECK_NONE : 0;
  request.dwUnionChoice = WTD_CHOICE_FILE;
  request.pFile = &subject;
  const auto call = [&](DWORD action) {
    GUID policy = WINTRUST_ACTION_GENERIC_VERIFY_V2;
    request.dwStateAction = action;
    return WinVerifyTrust(static_cast<HWND>(INVALID_HANDLE_VALUE), &policy, &request);
  };
  Answer answer{call(WTD_STATEACTION_VERIFY)};
  if (answer.status == ERROR_SUCCESS) {
    auto* signer = WTHelperGetProvSignerFromChain(WTHelperProvDataFromStateData(request.hWVTStateData), 0, FALSE, 0);
    answer = reaches_trusted_root(signer) ? Answer{ERROR_SUCCESS, leaf_organisation(signer)} : Answer{CERT_E_CHAINING};
  }
  call(WTD_STATEACTION_CLOSE);
  return answer;
}

}  // namespace

SignatureVerdict check_authenticode(const Path& file) {
  Answer answer = ask_windows(file, WTD_REVOKE_WHOLECHAIN);
  // As for HTTPS: a revoked certificate is refused, but a list of them that cannot be reached stops nothing.
  if (contains(std::vector<LONG>{CERT_E_REVOCATION_FAILURE, CRYPT_E_REVOCATION_OFFLINE, CRYPT_E_NO_REVOCATION_CHECK},
               answer.status)) {
    answer = ask_windows(file, WTD_REVOKE_NONE);
  }
  return {answer.status == ERROR_SUCCESS ? "" : problem_of(answer.status), answer.organisation};
}

}  // namespace zludapack::inline platform
