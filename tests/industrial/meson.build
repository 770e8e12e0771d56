# industrial
