#version 430
// One time step for a buffer of structs: particles fall, slow down in the air and bounce off the floor.
layout(local_size_x = 32) in;

struct Particle {
    vec3 position;
    float drag;
    vec3 velocity;
    uint bounces;
};

layout(std430, binding = 0) buffer Particles { Particle particles[]; };

layout(std140, binding = 0) uniform World {
    vec3 gravity;
    float seconds;
    float springiness;
} world;

void main() {
    uint at = gl_GlobalInvocationID.x;
    if (at >= uint(particles.length())) return;

    Particle particle = particles[at];
    particle.velocity += (world.gravity - particle.drag * particle.velocity) * world.seconds;
    particle.position += particle.velocity * world.seconds;
    if (particle.position.y < 0.0) {
        particle.position.y *= -world.springiness;
        particle.velocity.y *= -world.springiness;
        particle.bounces++;
    }
    particles[at] = particle;
}
