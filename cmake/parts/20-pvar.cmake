# MPI_T variable definitions. They are in the library because the files that `tracelith pvars` reads also load as traces.
file(GLOB pvar_sources CONFIGURE_DEPENDS src/pvar/*.c)
target_sources(tracelith_objects PRIVATE ${pvar_sources})
