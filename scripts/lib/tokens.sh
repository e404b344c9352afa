# shellcheck shell=bash
# Service-account tokens.

# Whether the key in use signed the token on standard input.
is_current() {
  # The header is not padded, which basenc complains of once it has printed it.
  [[ $(cut -d . -f 1 | basenc --base64url --decode 2>/dev/null || true) == *"$(input key-id)"* ]]
}
