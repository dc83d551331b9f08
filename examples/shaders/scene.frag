// A ray-marched still life at sunset, in Shadertoy's style. The camera circles it as iTime passes.
const vec3 SUN = normalize(vec3(-0.75, 0.36, -0.45));
const float FAR = 30.0;
const int FLOOR = 0, SHELL = 1, PEARL = 2, MIRROR = 3, RING = 4;

struct Hit {
    float distance;
    int material;
};

Hit nearer(Hit hit, float distance, int material) {
    return distance < hit.distance ? Hit(distance, material) : hit;
}

float smoothMax(float a, float b, float radius) {
    float overlap = max(radius - abs(a - b), 0.0);
    return max(a, b) + overlap * overlap / (4.0 * radius);
}

// A hollow ball, cut down to where it crosses a gyroid.
float shell(vec3 p) {
    float wall = abs(length(p) - 0.95) - 0.05;
    if (wall > 0.2) return wall;
    float gyroid = abs(dot(sin(6.5 * p), cos(6.5 * p.yzx))) / 10.0 - 0.04;
    return smoothMax(wall, gyroid, 0.03);
}

float ring(vec3 p) { return length(vec2(length(p.xz) - 0.42, p.y)) - 0.15; }

Hit nearest(vec3 p) {
    Hit hit = Hit(p.y, FLOOR);
    hit = nearer(hit, shell(p - vec3(0.0, 1.0, 0.0)), SHELL);
    hit = nearer(hit, length(p - vec3(0.0, 1.0, 0.0)) - 0.62, PEARL);
    hit = nearer(hit, length(p - vec3(1.85, 0.55, 0.1)) - 0.55, MIRROR);
    return nearer(hit, ring(p - vec3(-1.6, 0.15, 0.7)), RING);
}

Hit march(vec3 origin, vec3 direction) {
    Hit hit = Hit(0.01, FLOOR);
    for (int i = 0; i < 128 && hit.distance < FAR; i++) {
        Hit next = nearest(origin + hit.distance * direction);
        hit = Hit(hit.distance + next.distance, next.material);
        if (next.distance < 0.0003 * hit.distance) break;
    }
    return hit;
}

vec3 normalAt(vec3 p) {
    const vec2 e = vec2(0.002, 0.0);
    vec3 around = vec3(nearest(p + e.xyy).distance, nearest(p + e.yxy).distance, nearest(p + e.yyx).distance);
    return normalize(around - nearest(p).distance);
}

float sunlight(vec3 p) {
    float light = 1.0, travelled = 0.03;
    for (int i = 0; i < 64 && travelled < 8.0 && light > 0.002; i++) {
        float room = nearest(p + travelled * SUN).distance;
        light = min(light, 28.0 * room / travelled);
        travelled += clamp(room, 0.02, 0.5);
    }
    return smoothstep(0.0, 1.0, light);
}

float openness(vec3 p, vec3 normal) {
    float open = 0.0;
    for (float away = 0.1; away < 0.45; away += 0.1) open += nearest(p + away * normal).distance / away;
    return clamp(0.15 + open / 4.7, 0.0, 1.0);
}

vec3 sky(vec3 direction) {
    float facing = max(dot(direction, SUN), 0.0), height = max(direction.y, 0.0);
    vec3 colour = mix(vec3(0.05, 0.14, 0.42), vec3(1.1, 0.55, 0.32), exp(-7.0 * height));
    return colour + vec3(1.0, 0.6, 0.3) * (0.7 * pow(facing, 8.0) + 30.0 * pow(facing, 600.0));
}

// A colour, and how much of a mirror the surface is.
vec4 surface(int material, vec3 p) {
    if (material == SHELL) return vec4(1.0, 0.62, 0.2, 0.55);
    if (material == PEARL) return vec4(0.02, 0.42, 0.5, 0.08);
    if (material == MIRROR) return vec4(0.9, 0.92, 0.95, 0.95);
    if (material == RING) return vec4(0.75, 0.05, 0.06, 0.06);
    float tile = smoothstep(-0.02, 0.02, sin(2.6 * p.x) * sin(2.6 * p.z));
    return vec4(mix(vec3(0.07, 0.09, 0.14), vec3(0.5, 0.47, 0.45), tile), 0.05);
}

vec3 trace(vec3 origin, vec3 direction) {
    vec3 colour = vec3(0.0), carried = vec3(1.0);
    for (int bounce = 0; bounce < 3; bounce++) {
        Hit hit = march(origin, direction);
        if (hit.distance >= FAR) break;
        origin += hit.distance * direction;
        vec3 normal = normalAt(origin);
        vec4 material = surface(hit.material, origin);

        float haze = 1.0 - exp(-0.006 * hit.distance * hit.distance);
        colour += carried * haze * sky(direction) * smoothstep(5.0, 14.0, hit.distance);
        carried *= 1.0 - haze * smoothstep(5.0, 14.0, hit.distance);

        float mirrored = mix(material.a, 0.9, pow(1.0 - abs(dot(normal, direction)), 5.0));
        vec3 light = vec3(4.0, 2.7, 1.6) * max(dot(normal, SUN), 0.0) * sunlight(origin + 0.01 * normal);
        light += vec3(0.42, 0.48, 0.68) * openness(origin, normal);
        colour += carried * (1.0 - mirrored) * material.rgb * light;
        carried *= mirrored * (material.a > 0.5 ? material.rgb : vec3(1.0));
        direction = reflect(direction, normal);
    }
    return colour + carried * sky(direction);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    float angle = 0.25 * iTime - 0.15;
    vec3 eye = vec3(5.0 * sin(angle), 1.7, 5.0 * cos(angle));
    vec3 ahead = normalize(vec3(0.15, 0.7, 0.0) - eye), right = normalize(cross(ahead, vec3(0.0, 1.0, 0.0)));
    mat3 camera = mat3(right, cross(right, ahead), ahead);

    vec3 colour = vec3(0.0);
    for (int i = 0; i < 4; i++) {
        vec2 within = (vec2(i, (2 * i + i / 2 + 1) % 4) - 1.5) / 4.0;
        vec2 screen = (fragCoord + within - 0.5 * iResolution.xy) / iResolution.y;
        colour += 0.25 * (1.0 - exp(-1.2 * trace(eye, camera * normalize(vec3(screen, 1.55)))));
    }
    fragColor = vec4(pow(colour, vec3(1.0 / 1.9)), 1.0);
}
