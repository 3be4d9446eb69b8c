#compdef fpgacm

local -a commands specs
# @COMMANDS@

if (( CURRENT > 2 )); then
  shift words
  (( CURRENT-- ))
  # An argument's prompt would keep an option from being inserted.
  [[ $PREFIX == -* ]] && specs=(${specs:#:*} '*: :()')
  (( $#specs )) && _arguments -S : $specs
elif [[ $PREFIX == -* ]]; then
  _arguments '--help[List the commands]' '--version[Print the version]'
else
  _describe command commands
fi
