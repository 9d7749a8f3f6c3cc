
local entry=$words[2]
local -a verbs=(${${(M)entries:#${(b)entry} *}#* })
if (( CURRENT == 2 )); then
  local -aU names=(${entries/(#s)(#b)([^: ]##) */$match[1]})
  _describe command names
elif (( CURRENT == 3 && $#verbs )); then
  _describe command verbs
else
  (( $#verbs )) && entry+=" $words[3]" && shift words && (( CURRENT-- ))
  shift words && (( CURRENT-- ))
  _sonde_options $entry
fi
