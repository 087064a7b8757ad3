# Writes OUTPUT, a source file whose SYMBOL is a digest of the FILES that it lists and of the TOOLS' names.
file(STRINGS ${FILES} files)
set(digests "${TOOLS}")
foreach(file ${files})
  file(SHA1 ${file} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA1 id "${digests}")
file(WRITE ${OUTPUT} "extern \"C\" const char ${SYMBOL}[] = \"${id}\";\n")
