include: "workflow/Snakefile"


workflow.default_target = "all"  # An included file's default does not carry over.
