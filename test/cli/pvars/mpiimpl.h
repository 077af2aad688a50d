/* A stand-in for MVAPICH's header. Registering a variable prints a line with every argument of the macro. */
#ifndef MPIIMPL_H
#define MPIIMPL_H

#include <stdio.h>

typedef long MPI_Aint;
typedef struct {
    double total;
    double start;
    unsigned long long count;
} MPIR_T_pvar_timer_t;

enum { MPIR_BARRIER_TAG = 1, MPIR_FIRST_NBC_TAG = 5 };

/* Strings are printed in hexadecimal, so that any byte survives. */
void print_hex(const char *text, size_t size);

#define REGISTER(type, variable, module, datatype, name, initval, verbosity, bind, flags, category, description)  \
    do {                                                                                                          \
        printf("%s\t%s\t%zu\t%s\t%s\t%s\t%s\t%s\t%s", type, #name, sizeof(variable), #module, #datatype, initval, \
               #verbosity, #bind, #flags);                                                                        \
        print_hex(category, sizeof(category));                                                                    \
        print_hex(description, sizeof(description));                                                              \
        printf("\n");                                                                                             \
    } while (0)

#define MPIR_T_PVAR_COUNTER_REGISTER_STATIC(module, datatype, name, ...) \
    REGISTER("COUNTER", PVAR_COUNTER_##name, module, datatype, name, "", __VA_ARGS__)
#define MPIR_T_PVAR_COUNTER_ARRAY_REGISTER_STATIC(module, datatype, name, ...) \
    REGISTER("COUNTER_ARRAY", PVAR_COUNTER_##name, module, datatype, name, "", __VA_ARGS__)
#define MPIR_T_PVAR_TIMER_REGISTER_STATIC(module, datatype, name, ...) \
    REGISTER("TIMER", PVAR_TIMER_##name, module, datatype, name, "", __VA_ARGS__)
#define MPIR_T_PVAR_LEVEL_REGISTER_STATIC(module, datatype, name, initval, ...) \
    REGISTER("LEVEL", PVAR_LEVEL_##name, module, datatype, name, #initval, __VA_ARGS__)

/* A datatype is its own size here. */
#define MPIR_Datatype_get_size_macro(datatype, size) ((size) = (datatype))
#define MPIR_T_PVAR_COUNTER_INC(module, name, amount) (PVAR_COUNTER_##name += (amount))
#define MPIR_T_PVAR_COUNTER_ARRAY_INC(module, name, slot, amount) (PVAR_COUNTER_##name[slot] += (amount))
#define MPIR_T_PVAR_TIMER_START(module, name) (PVAR_TIMER_##name.start++)
#define MPIR_T_PVAR_TIMER_END(module, name) (PVAR_TIMER_##name.count++)

/* As in MVAPICH, this brings in the generated header. */
#include "mvp_pvars.h"

#endif
