#include "app/report/figures.h"

const struct figure congestion_figures[] = {
    {0},
};
