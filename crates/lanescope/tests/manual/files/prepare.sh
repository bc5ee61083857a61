# Makes the other files that the manual's commands name. $PROJECT is the repository.
ln -s "$PROJECT/examples" examples
cp examples/tutorial/sky.glsl toy.glsl
cp script.py train.py
cp "$PROJECT/crates/lanescope/tests/recorded/two-processes.ncu-rep" recorded.ncu-rep
mkdir -p corpus ~/.local/share/bash-completion/completions
cat kernels.cu main.cu > corpus/NAME.cu
python -c 'import numpy; numpy.save("x.npy", numpy.ones(1000, numpy.float32))'
lanescope build cmake -B build
cmake --build build
cp build/app app
lanescope run -o profile.json ./app
for name in main before after; do cp profile.json $name.json; done
cp program.cu fractal.cu
shaders=$PROJECT/crates/lanescope/tests/shaders
cp "$shaders"/draw/lit.{frag,vert} .
cp "$shaders/draw/torus.obj" statue.obj
cp "$shaders/tiles.png" rock.png
