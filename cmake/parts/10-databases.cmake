# The kinds of SQLite input: see src/parser/database/database.h.
tl_generate_registry(databases.inc "src/parser/*/*_database.c" "(.*)_database" TL_DATABASE)
