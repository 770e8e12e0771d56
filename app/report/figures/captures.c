#include "app/report/figures.h"

const struct figure captures_figures[] = {
    {0},
};
