# Bash completion for shimcheck. Flags come from --help, so they cannot go out of date.
_shimcheck() {
  local typed=${COMP_WORDS[COMP_CWORD]} command=() word words=
  local commands="bundle env explain fetch gpus lift run scan selftest warm"
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    # The rest is the program's own command line.
    [ "$word" = -- ] && return
    [[ ${#command[@]} -eq 0 && " $commands " == *" $word "* ]] && command=("$word")
  done
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    --math) words="exact tf32 fp16" ;;
    --kernels) words="timed off forced forced-portable forced-double" ;;
    --unfit) words="stop allow" ;;
    --jit) words="lazy eager" ;;
    --lift) words="on off" ;;
    --log) words="off error warn info debug trace" ;;
    --format) words="sh module dockerfile jupyter" ;;
    --with) words="pip conda" ;;
    *)
      if [[ $typed == -* ]]; then
        words=$("$1" "${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+' | sort -u)
      elif [ ${#command[@]} -eq 0 ]; then
        words=$commands
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}
complete -o default -F _shimcheck shimcheck
