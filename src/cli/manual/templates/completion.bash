# shellcheck shell=bash
# Completion of fpgacm for bash. It does not need the bash-completion package.

# _fpgacm_offer WHAT PREFIX: WHAT is @file, @folder or a list of words.
_fpgacm_offer() {
  COMPREPLY=()
  case $1 in
    @file) compopt -o default ;;
    @folder) compopt -o dirnames ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2") ;;
  esac
}

_fpgacm() {
  local word=$2 previous=$3 commands=() options="" argument=""
  local -A values=()
# @COMMANDS@

  # Bash splits --option=value into three words.
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi

  if ((COMP_CWORD == 1)); then
    _fpgacm_offer "${commands[*]} --help --version" "$word"
  elif [[ $previous == -* && ${values[$previous]+set} ]]; then
    _fpgacm_offer "${values[$previous]}" "$word"
  elif [[ $word == -* || ! $argument ]]; then
    _fpgacm_offer "$options" "$word"
  else
    _fpgacm_offer "$argument" "$word"
  fi
}

complete -F _fpgacm fpgacm
