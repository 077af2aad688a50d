#compdef tracelith
# Completion of tracelith for zsh. Commands, options and reports come from the program itself.

local program=${~words[1]} command line help
local -a names options formats reports operands match mbegin mend
formats=(table csv tsv json jsonl markdown)

help=$($program --help 2>/dev/null)
for line in ${(f)${${help#*$'\n'Commands}%%$'\n\n'*}}; do
    [[ $line =~ '^  ([a-z]+) +(.*)' ]] && names+=("$match[1]:$match[2]")
done
for line in ${words[2,CURRENT-1]}; do
    if (( ${names[(I)${(b)line}:*]} )); then
        command=$line
        help=$($program $command --help 2>/dev/null)
        break
    fi
done
[[ $command == report ]] && formats+=(nvprof nvprofcsv pretty)

# An option's line is `  -e, --execute SQL   Its description.`, and the description may begin on the next line.
local name letter value text action
for line in ${(f)${help//$'\n'                          /  }}; do
    [[ $line =~ '^  (-[a-zA-Z],|   ) (--[a-z_-]+)( [^ ]+)?  +(.*)' ]] || continue
    letter=${${match[1]// }%,} name=$match[2] value=${${match[3]# }//:/\\:}
    text=${${${${match[4]%%. *}//  / }//\[/\\[}//\]/\\]}
    case $name:$value in
        --format:*) action="($formats)" ;;
        *:FILE* | *:DIR* | *:PATH* | *:FOLDER*) action=_files ;;
        *) action=' ' ;;
    esac
    options+=("*$name${value:+=}[$text]${value:+:$value:$action}")
    [[ -n $letter ]] && options+=("*$letter${value:++}[$text]${value:+:$value:$action}")
done

local context state state_descr
local -A opt_args
_arguments -S $options '1: :->first' '2: :->second' '*:trace:_files' && return
if [[ $state == first ]]; then
    _describe command names
    _files
elif [[ $state == second && $command == report ]]; then
    reports=(${${(f)"$($program report --format csv 2>/dev/null)"}[2,-1]%%,*})
    compset -P '*,'
    _wanted reports expl report compadd -a reports
elif [[ -n $state ]]; then
    _files
fi
