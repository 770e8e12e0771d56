#include "app/report/figures.h"

const struct figure formulas_figures[] = {
    {0},
};
