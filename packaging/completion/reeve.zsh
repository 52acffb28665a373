#compdef reeve reeve-master reeve-agent reeve-relay
# Completes Reeve's programs in zsh. Each of them says what may come next; see common/completion.h.

local line
local -a offers
for line in ${(f)"$(${(Q)words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
    case $line in
    :files) compset -P '--[^=]#='; _files; return ;;
    :directories) compset -P '--[^=]#='; _files -/; return ;;
    *) offers+=("${${${line//:/\\:}%$'\t'}/$'\t'/:}") ;;
    esac
done
_describe reeve offers
