#include "app/report/figures.h"

const struct figure industrial_figures[] = {
    {0},
};
