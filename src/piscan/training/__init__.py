"""From labelled sequences to models: recipes, ensemble selection and evaluation."""
