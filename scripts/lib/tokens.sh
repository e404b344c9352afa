# shellcheck shell=bash
# Service-account tokens.

# Whether the key in use signed the token on standard input.
is_current() {
  local header
  header=$(cut -d . -f 1)
  while ((${#header} % 4)); do header+='='; done # Ubuntu 26.04's basenc prints nothing without the padding.
  [[ $(basenc --base64url --decode <<<"$header" 2>/dev/null || true) == *"$(input key-id)"* ]]
}
