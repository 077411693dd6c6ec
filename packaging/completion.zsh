#compdef heddle
# Completion of `heddle` for zsh. The command itself works out the candidates, from its tables.

local line name result=1
local -a lines whole open
lines=("${(@f)$(${~words[1]} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
for line in $lines; do
    [[ $line == :* ]] && continue
    name=${line%%$'\t'*}
    line=${name//:/\\:}:${line#*$'\t'}
    if [[ $name == *= ]]; then open+=(${line%:}); else whole+=(${line%:}); fi
done
_describe heddle whole -- open -S '' && result=0

compset -P 1 '--*=' || compset -P '-[ILo]'
(( $lines[(Ie):files] )) && _files && result=0
(( $lines[(Ie):folders] )) && _files -/ && result=0
return result
