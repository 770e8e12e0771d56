# formulas
