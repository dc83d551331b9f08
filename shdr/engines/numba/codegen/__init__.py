"""Turns a gang's Python AST into LLVM vector code. Every x86 shortcut has a portable twin."""
