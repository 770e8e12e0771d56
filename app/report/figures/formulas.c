#include "app/report/figures.h"

const struct figure formulas_figures[] = {
    {"configured_bytes", "configured", "configured", NULL},
    {"least_buffer_bytes", "required at best", "at best", NULL},
    {"required_buffer_bytes", "required headroom", "required", NULL},
    {"warnings", "warnings", "warnings", NULL},
    {0},
};
