# Bash completion for zino-cli. Commands, actions and options are read from --help, so they are
# never out of date. Names from the daemon are matched as text and never expanded.
# shellcheck shell=bash

_zino_cli() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local program=${COMP_WORDS[0]} command='' commands word offered
    commands=$("$program" --help 2>/dev/null | sed -n '/^commands/,$s/^  \([a-z]*\) .*/\1/p')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then
            command=$word
        fi
    done

    local subject=$previous
    case $command:$previous in
    history:history | cancel:cancel | continue:continue | diff:diff | undo:undo | \
        export:export | watch:watch | channels:rename | channels:fork | channels:delete | \
        channels:unmark | files:list | files:get | files:put)
        [[ $current == -* ]] || subject=--channel
        ;;
    bridge:remove) subject=kind ;;
    host:allow | host:deny) subject=listing ;;
    esac

    case $subject:$current in
    --socket:* | --config:* | --attach:* | --image:* | --schema:* | --toolchain:* | --ca-file:* | \
        backup:[!-]* | backup: | restore:[!-]* | \
        restore: | trust:[!-]* | trust: | lint:[!-]* | lint: | install:[!-]* | install:)
        compopt -o default 2>/dev/null
        COMPREPLY=()
        return
        ;;
    --channel:* | -c:*)
        offered=$("$program" channels 2>/dev/null | sed '1d; s/  .*//')
        ;;
    --user:*)
        offered=$(compgen -u)
        ;;
    *:-*)
        offered=$("$program" "${command:-ask}" --help | grep -oE -- '--[a-z][a-z-]*' | sort -u)
        ;;
    --*:*)
        offered=$("$program" "${command:-ask}" --help |
            sed -n "s/^  ${previous//[^a-z-]/} {\([^}]*\)}.*/\1/p" | tr , '\n')
        [[ -n $offered || -n $command ]] || offered=$commands
        ;;
    listing:*)
        offered=$("$program" host --help | sed -n '/^WHAT/,$s/^  //p')
        ;;
    add:* | kind:*)
        offered=$("$program" "$command" --help | sed -n '/^kinds/,$s/^  \([a-z]*\) .*/\1/p')
        ;;
    unpair:*)
        offered=$("$program" bridge list 2>/dev/null | sed -n 's/^\([a-z]*:[^ ]\{1,\}\)  .*/\1/p')
        ;;
    allow:* | deny:* | answer:*)
        offered=$("$program" approvals list 2>/dev/null | sed -n 's/^\([^ ]*\): .*/\1/p')
        ;;
    retry:* | drop:*)
        [[ $command != outbox ]] ||
            offered=$("$program" outbox 2>/dev/null | sed -n 's/^\([0-9]\+\)  .*/\1/p')
        ;;
    "$command":*)
        offered=$("$program" "$command" --help | sed -n 's/^  {\([^}]*\)}.*/\1/p' | tr , '\n')
        ;;
    *)
        [[ -n $command ]] || offered=$commands
        [[ $command != files ]] || compopt -o default 2>/dev/null
        ;;
    esac

    COMPREPLY=()
    while IFS= read -r word; do
        if [[ -n $word && $word == "$current"* ]]; then
            COMPREPLY+=("$(printf %q "$word")")
        fi
    done <<<"$offered"
}

complete -F _zino_cli zino-cli
