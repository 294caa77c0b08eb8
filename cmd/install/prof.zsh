#compdef prof
# Completion of prof for zsh. prof itself says what belongs at the cursor.

local -a answer
answer=("${(@f)$(${(Q)~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")

case $answer[1] in
words)
	shift answer
	compadd -- ${answer:#*:}
	compadd -S '' -- ${(M)answer:#*:}
	;;
pids) compset -P '*[,=]'; _pids ;;
folders) compset -P '--*='; _files -/ ;;
files) compset -P '--*='; _files ;;
command*)
	shift ${answer[1]#command } words
	((CURRENT -= ${answer[1]#command }))
	_normal
	;;
esac
