
# Whether the words after sonde are exactly these, or begin with them.
function __sonde_after
    set -l words (commandline -opc)
    test "$words[2..]" = "$argv"
end

function __sonde_in
    set -l words (commandline -opc)
    string match -q -- "$argv *" "$words[2..] "
end
